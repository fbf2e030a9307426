"""The cache through which `pipec run` and `pipec build --to-cache` build."""

import os
import re
import signal
import stat
import subprocess
import time
from pathlib import Path

import pytest
from harness import BUILD, PIPEC, TIMEOUT_SECONDS, Pipec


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


def to_cache(pipec, *arguments, **options):
    result = pipec("build", *arguments, "--to-cache", **options)
    return Path(result.stdout.removesuffix("\n")), result.stderr


def test_to_cache_prints_the_entry_that_run_uses(pipec, cache):
    pipec.environment["PIPEC_CACHE_DIR"] = cache.name
    program = pipec.main("range(2)")
    entry, messages = to_cache(pipec, program)
    assert (contents(cache), messages) == ([entry], "")
    inode = entry.stat().st_ino
    assert pipec.outputs(entry) == pipec.outputs(program) == [0, 1]
    assert to_cache(pipec, program)[0] == entry
    assert [each.stat().st_ino for each in contents(cache)] == [inode]


def test_to_cache_keeps_every_pipeline_and_nothing_of_a_faulty_program(pipec, cache):
    assert pipec("build", pipec.main("range("), "--to-cache", status=1).stdout == ""
    assert contents(cache) == []
    entry, _ = to_cache(pipec, pipec.write("pipeline a() { range(1) } pipeline b() { range(2) }"))
    assert pipec.outputs(entry, "--pipeline", "b") == [0, 1]


def test_ranks_that_start_together_get_one_whole_entry(pipec, cache):
    program = pipec.main("range(2).map(x => x + 7)")
    ranks = [pipec.start("build", program, "--to-cache", text=True) for _ in range(4)]
    results = {rank.communicate(timeout=TIMEOUT_SECONDS) for rank in ranks}
    [entry] = contents(cache)
    assert results == {(f"{entry}\n", "")}
    assert pipec.outputs(entry) == [7, 8]


def test_a_writer_that_is_killed_leaves_no_entry(pipec, cache):
    program = pipec.main("range(2).map(x => x + 7)")
    killer = {"LD_PRELOAD": str(BUILD / "lib" / "libtest-kill-writer.so")}
    environment, pipec.environment = pipec.environment, pipec.environment | killer
    pipec("build", program, "--to-cache", status=-signal.SIGKILL)
    pipec.environment = environment
    [leftover] = contents(cache)
    assert leftover.is_dir()
    assert "holds 0 entries" in pipec("cache").stderr
    assert pipec.outputs(to_cache(pipec, program)[0]) == [7, 8]


def share(path):
    path.chmod(0o777)


def give_away(path):
    if os.geteuid() != 0:
        pytest.skip("only root can give a folder away")
    os.chown(path, 12345, -1)


@pytest.mark.parametrize("expose", [share, give_away])
@pytest.mark.parametrize("depth", [0, 1])
def test_a_cache_open_to_another_user_is_passed_by(pipec, cache, tmp_path, expose, depth):
    pipec.environment["TMPDIR"] = str(tmp_path)
    program = pipec.main("range(2)")
    exposed, _ = to_cache(pipec, program)
    expose(exposed.parents[depth])
    assert "another user owns" in pipec("run", program).stderr

    entry, messages = to_cache(pipec, program)
    assert "another user owns" in messages
    assert entry.parents[1] == tmp_path / f"pipec-cache-{os.geteuid()}"
    assert [stat.S_IMODE(path.stat().st_mode) for path in entry.parents[:2]] == [0o700] * 2
    assert pipec.outputs(entry) == [0, 1]

    expose(entry.parents[depth])
    refusal = pipec("build", program, "--to-cache", status=1)
    assert refusal.stdout == ""
    assert "no cache can keep the artifact" in refusal.stderr


def test_the_compiler_is_known_by_its_build_id(pipec, tmp_path):
    program = pipec.main("range(2)")
    notes = subprocess.check_output(["readelf", "--notes", PIPEC], text=True)
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", notes)[1])

    def entry_of_a_copy(identity):
        copy = tmp_path / "copy"
        copy.write_bytes(PIPEC.read_bytes().replace(build_id, identity))
        copy.chmod(0o700)
        os.utime(copy, (0, 0))
        environment = {**pipec.environment, "LD_LIBRARY_PATH": str(BUILD / "lib")}
        command = [copy, "build", program, "--to-cache"]
        return Path(subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)[:-1])

    assert entry_of_a_copy(build_id) == to_cache(pipec, program)[0]
    assert entry_of_a_copy(build_id[::-1]) != to_cache(pipec, program)[0]
