"""The system lets a run down. It ends in the right output or a clear error, and loses nothing."""

import gzip
import io
import json
import os
import resource
import subprocess

import numpy as np
import pytest
from harness import BUILD, PIPEC, TIMEOUT_SECONDS, mishaps
from records import put, tar, tfrecord, zstd

PLUGIN = ("--plugin", BUILD / "lib" / "libtest-plugin.so")
TEXTS = [f"{number * 2654435761**3:040}"[-40:] for number in range(1500)]
LINES = "".join(f"{text}\n" for text in TEXTS).encode()


def npy():
    file = io.BytesIO()
    np.save(file, np.arange(8000).reshape(-1, 4))
    return file.getvalue()


SHARD = [(f"{number}.txt", text) for number, text in enumerate(TEXTS[:60])]
READERS = {
    "text": ('text_lines("a")', lambda: LINES),
    "gzip": ('text_lines("a")', lambda: gzip.compress(LINES)),
    "zstd": ('text_lines("a")', lambda: zstd(LINES)),
    "addressed": ('text_lines("a").shuffle()', lambda: LINES),
    "csv": ('csv("a", {x: string})', lambda: b"x\n" + LINES),
    "jsonl": (
        'jsonl("a", {x: string})',
        lambda: "".join(f'{{"x": "{text}"}}\n' for text in TEXTS).encode(),
    ),
    "tfrecord": ('tfrecord("a")', lambda: tfrecord(TEXTS)),
    "webdataset": ('webdataset("a", ["txt"])', lambda: tar(SHARD)),
    "npy": ('npy("a", i64[4])', npy),
    "fixed": ('fixed_records("a", 41)', lambda: LINES),
    "fixed gzip": ('fixed_records("a", 41, drop_remainder = true)', lambda: gzip.compress(LINES)),
    "files": ('files("a")', lambda: LINES),
    "read_file": ('list_files("a").map(p => read_file(p))', lambda: LINES),
    "lookup": (f'from_slices(["{TEXTS[-1]}"]).map(s => lookup(s, "a"))', lambda: LINES),
}


@pytest.mark.parametrize("reader", READERS)
def test_a_file_that_changes_in_mid_read_is_never_skipped(pipec, reader):
    source, make = READERS[reader]
    content = make()
    put(pipec, "a", content)
    pipec("build", pipec.main(f"{source}.ignore_errors()"), "-o", "a.so")
    command = ("run", "a.so", "--print", "--memory", "1M")
    whole = pipec(*command).stdout
    causes = {"shrink": "became shorter", "fail": "Input/output error", "remove": "No such file"}
    for mishap, cause in causes.items():
        put(pipec, "a", content)
        with mishaps(pipec, read=mishap, file="a", offset=len(content) // 2):
            result = pipec(*command, status=None)
        # A file that is open can be read to its end, even if it has lost its name.
        if mishap == "remove" and result.returncode == 0:
            assert result.stdout == whole
            continue
        assert result.returncode == 1, result.stderr
        assert whole.startswith(result.stdout)
        assert result.stderr.startswith("program.pipe:2:")
        assert "'a'" in result.stderr
        assert cause in result.stderr


@pytest.fixture
def busy(pipec):
    """A program that takes threads and descriptors of every kind."""
    for folder in range(3):
        (pipec.folder / f"d{folder}").mkdir()
        for file in range(4):
            put(pipec, f"d{folder}/{file}", LINES[: 41 * 20])
    pipec.write(
        """
        extern source rows(n: i64) -> i64
        extern pure fn even(x: i64) -> i64
        pipeline main() {
          let nested = list_files("d*/*").interleave(p => text_lines(p), 6).map(s => len(s))
          let whole = files("d*/*").map(f => len(f.data)).cache("entries")
          let addressed = text_lines("d*/*").shuffle().map(s => len(s))
          nested.concatenate(whole).concatenate(addressed)
            .concatenate(rows(9).map(x => even(x))).ignore_errors().batch(50)
        }
        """
    )
    pipec("build", "program.pipe", "-o", "busy.so")
    command = ("run", "busy.so", *PLUGIN, "--print", "--threads", 3)
    return command, pipec(*command).stdout


def ending_of(result, whole, advice):
    if result.returncode == 0:
        assert result.stdout == whole
        return "right"
    assert result.returncode == 1, result.stderr
    assert whole.startswith(result.stdout)
    assert advice in result.stderr
    return "error"


def test_too_few_threads(pipec, busy):
    command, whole = busy
    endings = []
    for limit in [*range(12), 16, 200]:
        with mishaps(pipec, threads=limit):
            endings.append(ending_of(pipec(*command, status=None), whole, "cannot start"))
    assert (endings[0], endings[-1]) == ("error", "right")


def test_reads_go_on_with_no_thread_of_their_own(pipec, photos):
    program = pipec.main(f'image_folder("{photos}").map(s => sum(i64(decode_image(s.data))))')
    pipec("build", program, "-o", "a.so")
    whole = pipec.outputs("a.so")
    # For signals, the watchdog, the worker and the prefetch.
    with mishaps(pipec, threads=4):
        assert pipec.outputs("a.so", "--threads", 1) == whole


def test_too_few_descriptors(pipec, busy):
    command, whole = busy
    stored = sorted(pipec.folder.glob("entries/*/*"))
    endings = []
    for limit in [*range(4, 16), 64]:

        def restrict(limit=limit):
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))

        result = pipec(*command, status=None, preexec_fn=restrict)
        endings.append(ending_of(result, whole, "Too many open files"))
        assert all(path.exists() for path in stored)
    assert (endings[0], endings[-1]) == ("error", "right")


STORING = """
pipeline main() {
  text_lines("a").map(s => s + s).cache("disk/entries").shuffle().map(s => hash_bucket(s, 1000))
}
"""


def test_a_full_disk(pipec):
    """On a small file system in a mount namespace of the test's own."""
    put(pipec, "a", LINES)
    (pipec.folder / "disk").mkdir()
    pipec.write(STORING)
    script = """
        mount -t tmpfs -o size=400k none disk || exit 77
        export PIPEC_CACHE_DIR=$PWD/disk/cache
        attempt() { name=$1; shift; "$0" "$@" >$name.out 2>$name.err; echo $? >$name.status; }
        "$0" build program.pipe -o disk/old.so
        "$0" run disk/old.so --take 3 --save-state disk/state
        rm -r disk/entries disk/cache
        cp disk/old.so disk/state .
        cat /dev/zero >disk/filler
        attempt run run program.pipe --digest
        attempt state run old.so --take 9 --save-state disk/state
        attempt build build program.pipe -O0 -o disk/old.so
        TMPDIR=$PWD/disk attempt link build program.pipe -o new.so
        "$0" run old.so --print >disk/printed 2>print.err
        cmp old.so disk/old.so && cmp state disk/state || exit 1
        find disk -type f -size +0 | sort >left
        rm disk/filler
        attempt next run program.pipe --digest
    """
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode != 0:
        pytest.skip("mount namespaces are not allowed")
    ended = subprocess.run(
        ["unshare", "-rm", "bash", "-c", script, PIPEC],
        cwd=pipec.folder,
        env=pipec.environment,
        timeout=TIMEOUT_SECONDS,
    )
    if ended.returncode == 77:
        pytest.skip("a tmpfs cannot be mounted")
    assert ended.returncode == 0

    def read(name):
        return (pipec.folder / name).read_text()

    statuses = [int(read(f"{name}.status")) for name in ("run", "state", "build", "link", "next")]
    assert statuses == [0, 1, 1, 1, 0]
    assert read("run.out") == read("next.out") == pipec.digest("old.so") + "\n"
    assert read("run.err").count("No space left on device") == 2, "one for each cache"
    for name in ("state", "build", "print"):
        assert "error: cannot write" in read(f"{name}.err")
        assert "No space left on device" in read(f"{name}.err")
    assert "(see TMPDIR): No space left on device" in read("link.err")
    assert "warning" not in read("next.err")
    assert read("left").split() == ["disk/filler", "disk/old.so", "disk/state"]


def test_caches_that_are_read_only(pipec):
    put(pipec, "a", LINES)
    disk = pipec.folder / "disk"
    pipec.environment["PIPEC_CACHE_DIR"] = str(disk / "cache")
    program = pipec.write(STORING)
    pipec("run", program, "--take", 1, "--memory", "64K")
    files = {path: path.is_file() and path.read_bytes() for path in disk.rglob("*")}
    # Root writes anywhere, unless it gives up the right to.
    humble = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []

    def run(*command):
        return subprocess.run(
            [*humble, *command],
            cwd=pipec.folder,
            env=pipec.environment,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )

    subprocess.run(["chmod", "-R", "a-w", disk], check=True)
    try:
        if "Permission denied" not in run("touch", "disk/probe").stderr:
            pytest.skip("this user cannot be kept from writing")
        stored, new = (run(PIPEC, "run", program, "--digest", "--json", o) for o in ("-O2", "-O0"))
    finally:
        subprocess.run(["chmod", "-R", "u+w", disk], check=True)
    assert {path: path.is_file() and path.read_bytes() for path in disk.rglob("*")} == files
    digest = pipec.digest(program)
    assert (stored.stdout.split()[0], new.stdout.split()[0]) == (digest, digest)
    assert json.loads(stored.stdout.splitlines()[1])["disk_cache_hits"] > 0
    assert stored.stderr.count("Permission denied") == 1
    assert "cannot use the compile cache" in new.stderr


def test_a_segment_that_cannot_be_read_for_now_is_kept(pipec):
    program = pipec.main('range(100).map(x => x * x).cache("entries")')
    whole = pipec.outputs(program)
    [segment] = pipec.folder.glob("entries/*/rows-*")
    with mishaps(pipec, read="fail", file=segment):
        assert pipec.outputs(program) == whole
    assert segment.exists()


@pytest.mark.parametrize(("size", "shift"), [(3, 1), (4, 2), (2, 5)])
def test_skips_below_a_window_add_up_across_a_resume(pipec, size, shift):
    failing = "range(40).map(x => x + 0 * (1 // (x % 3))).ignore_errors()"
    program = pipec.main(f"{failing}.window({size}, {shift})")
    for taken in (1, 2, 4):
        before = pipec.report(program, "--take", taken, "--save-state", "state")
        assert before["skipped"] + pipec.report(program, "--load-state", "state")["skipped"] == 14


@pytest.mark.parametrize(
    "stage",
    [
        ".filter(f => len(f.data) % 2 == 0).map(f => len(f.data))",
        ".flat_map(f => range(len(f.data)))",
        ".map(f => arange(len(f.data))).unbatch()",
        ".scan(0, (sum, f) => (sum + len(f.data), sum))",
    ],
    ids=["filter", "flat_map", "unbatch", "scan"],
)
def test_a_failing_disk_does_not_reorder_what_comes_before_its_error(pipec, stage):
    for number in range(60):
        put(pipec, f"part{number:02}", b"x" * (number + 2))
    body = f'files("part*"){stage}.shuffle(9).ignore_errors()'
    pipec("build", pipec.main(body), "-o", "a.so")
    for seed in range(4):
        command = ("run", "a.so", "--print", "--seed", seed)
        whole = pipec(*command).stdout
        with mishaps(pipec, read="fail", file="part31", offset=1):
            result = pipec(*command, status=1)
        assert "Input/output error" in result.stderr
        assert result.stdout
        assert whole.startswith(result.stdout)
