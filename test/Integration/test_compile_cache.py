"""The cache through which `pipec run` builds."""

import signal
import stat
import time

import pytest
from harness import TIMEOUT_SECONDS, Pipec


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def pipec(tmp_path, cache):
    return Pipec(tmp_path, cache)


def contents(cache):
    return list(cache.glob("*/*"))


def test_one_artifact_serves_every_parameter_and_seed(pipec, cache):
    program = pipec.main("range(count)", "count: i64 = 2")
    assert pipec.outputs(program) == [0, 1]
    [entry] = contents(cache)
    inode = entry.stat().st_ino
    assert pipec.outputs(program, "-p", "count=3", "--seed", 5) == [0, 1, 2]
    assert contents(cache) == [entry]
    assert entry.stat().st_ino == inode
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700

    pipec("run", program, "-O0")
    assert len(contents(cache)) == 2


def test_a_change_to_an_import_is_seen(pipec):
    program = pipec.write('import "size.pipe"\npipeline main() { range(2).map(x => x + SIZE) }')
    for size in (10, 20):
        pipec.write(f"const SIZE = {size}", "size.pipe")
        assert pipec.outputs(program) == [size, size + 1]


def test_a_damaged_entry_is_rebuilt(pipec, cache):
    program = pipec.main("range(2).map(x => x + 7)")
    pipec("run", program)
    [entry] = contents(cache)
    good = entry.read_bytes()
    entry.write_bytes(good[:1000] + bytes(len(good) - 1100) + good[-100:])
    assert pipec.outputs(program) == [7, 8]
    assert entry.read_bytes() == good


def test_processes_share_the_cache(pipec, cache):
    program = pipec.main("range(2).map(x => x + 7)")
    processes = [pipec.start("run", program, "--print") for _ in range(4)]
    assert [each.communicate(timeout=TIMEOUT_SECONDS)[0] for each in processes] == [b"7\n8\n"] * 4
    assert len(contents(cache)) == 1


def test_processes_run_while_others_evict(pipec, cache):
    programs = [
        pipec.write(f"pipeline main() {{ range({n}, {n + 1}) }}", f"{n}.pipe") for n in range(3)
    ]
    pipec("run", programs[0])
    [entry] = contents(cache)
    pipec.environment["PIPEC_CACHE_SIZE"] = str(entry.stat().st_size * 3 // 2)
    processes = [pipec.start("run", program, "--print") for program in programs * 3]
    results = [each.communicate(timeout=TIMEOUT_SECONDS) for each in processes]
    assert [int(stdout) for stdout, _ in results] == [0, 1, 2] * 3
    assert not any(b"warning" in stderr for _, stderr in results)
    assert len(contents(cache)) <= 1


def test_the_size_can_be_zero_but_must_be_a_size(pipec, cache):
    program = pipec.main("range(2)")
    pipec.environment["PIPEC_CACHE_SIZE"] = "0"
    assert pipec.outputs(program) == [0, 1]
    assert not cache.exists()
    pipec.environment["PIPEC_CACHE_SIZE"] = "lots"
    assert "PIPEC_CACHE_SIZE needs a size" in pipec.error("run", program, status=2)


def test_it_is_listed_and_cleared(pipec, cache):
    assert "holds 0 entries" in pipec("cache").stderr
    for name in ("old.pipe", "new-one.pipe"):
        pipec("run", pipec.write("pipeline main() { range(2) }", name))
    listing = pipec("cache", "list")
    names = [line.split()[-1] for line in listing.stdout.splitlines()]
    assert names == ["program", "new-one.pipe", "old.pipe"]
    assert "of at most 256.0 MiB" in listing.stderr
    assert "remove DIRECTORY" in pipec.error("cache", "clear", "store", status=2)
    assert "removed 2 entries" in pipec("cache", "clear").stderr
    assert contents(cache) == []


def test_a_run_goes_on_without_a_cache(pipec, cache, tmp_path):
    cache.write_text("a file in the way")
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    pipec.environment["TMPDIR"] = str(temporary)
    result = pipec("run", pipec.main("range(2)"), "--print")
    assert result.stdout == "0\n1\n"
    assert "PIPEC_CACHE_DIR" in result.stderr
    assert list(temporary.iterdir()) == []


def test_the_default_is_the_users_cache_folder(pipec, tmp_path):
    del pipec.environment["PIPEC_CACHE_DIR"]
    pipec.environment["XDG_CACHE_HOME"] = str(tmp_path / "xdg")
    pipec("run", pipec.main("range(2)"))
    assert len(contents(tmp_path / "xdg" / "pipec")) == 1


def test_warnings_show_on_a_hit(pipec):
    program = pipec.main("range(2).map(x => f32(x * x) + random_uniform()).cache()")
    for _ in range(2):
        assert pipec("run", program).stderr.count("warning:") == 1


def test_ctrl_c_during_a_build_leaves_nothing(pipec, cache):
    fields = ", ".join(f"fill([{size}, 9], f32(x)) * {size}.5" for size in range(2, 120))
    with pipec.start("run", pipec.main(f"range(2).map(x => ({fields}))")) as process:
        # The folder is made just before the build.
        while not cache.exists() and process.poll() is None:
            time.sleep(0.001)
        process.send_signal(signal.SIGINT)
        assert process.wait(TIMEOUT_SECONDS) == 130
    assert contents(cache) == []
