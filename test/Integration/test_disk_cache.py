"""Caches in memory and on disk, judged by their outputs and by the work that they count."""

import gzip
import os
import resource
import shutil
import signal

import pytest
from harness import TIMEOUT_SECONDS, parameters
from pictures import save, scene

PHOTOS = 13
DECODED = "image_folder(root).shuffle().map(s => (decode_image(s.data), s.label, s.path))"
NUMBERS = "range(n).map(x => {v: cumsum(arange(x % 50) * x), x: x})"
BOTH_KINDS = pytest.mark.parametrize("cache", [".cache()", '.cache("store")'])


def run(pipec, body, *options, signature="", **values):
    program = pipec.main(body, signature)
    return pipec.report(program, *parameters(**values), "--digest", *options)


def run_photos(pipec, body, root, *options):
    return run(pipec, body, *options, signature="root: string", root=root)


def segments(pipec):
    return sorted((pipec.folder / "store").glob("*/rows-*"))


def partials(pipec):
    return sorted((pipec.folder / "store").glob("*/*.partial"))


@pytest.fixture
def numbers(pipec):
    """The arguments of a run that caches 3,000 rows, and the digest that it must give."""
    digest = pipec.digest(pipec.main(NUMBERS, "n: i64"), *parameters(n=3000))
    return (pipec.main(f'{NUMBERS}.cache("store")', "n: i64"), *parameters(n=3000)), digest


@pytest.mark.parametrize("cache", [".cache()", '.cache("store{}")'])
def test_a_long_chain_of_caches_runs(pipec, cache):
    chain = "".join(".map(x => x + 1)" + cache.format(link) for link in range(60))
    program = pipec.main("range(5)" + chain)
    assert pipec.outputs_at_both_levels(program, "--epochs", 2) == [60, 61, 62, 63, 64] * 2


def test_a_later_epoch_or_process_reads_and_decodes_nothing(pipec, photos):
    body = f'{DECODED}.cache("store")'
    first = run_photos(pipec, body, photos, "--epochs", 3)
    assert first["digest"] == run_photos(pipec, DECODED, photos, "--epochs", 3)["digest"]
    assert (first["decodes"], first["files_read"]) == (PHOTOS, PHOTOS)
    later = run_photos(pipec, body, photos, "--seed", 7)
    assert later["digest"] == run_photos(pipec, DECODED, photos, "--seed", 7)["digest"]
    assert (later["decodes"], later["files_read"], later["disk_cache_hits"]) == (0, 0, PHOTOS)


def test_ranks_use_each_other_s_rows(pipec, photos):
    body = DECODED.replace("shuffle()", 'shuffle().distribute("uneven")') + '.cache("store")'
    for rank in range(2):
        run_photos(pipec, body, photos, "--rank", rank, "--world", 2)
    assert run_photos(pipec, body, photos, "--rank", 1, "--world", 3, "--seed", 5)["decodes"] == 0


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_complete_entry_does_not_read_a_stream_again(pipec, level):
    (pipec.folder / "r.gz").write_bytes(gzip.compress(bytes(range(100)) * 20))
    body = 'fixed_records("r.gz", 4).map(r => decode_raw(r, u8[4])).cache("store").shuffle(9)'
    first, second = run(pipec, body, level), run(pipec, body, level)
    assert (first["files_read"], second["files_read"], second["disk_cache_hits"]) == (1, 0, 500)
    segments(pipec)[0].unlink()
    assert first["digest"] == second["digest"] == run(pipec, body, level)["digest"]


def test_a_constant_parameter_or_version_has_its_own_entry(pipec):
    def outputs(constant, k, version="a", batch=4):
        body = f'range(4).map(x => x * {constant} + k).cache("store", "{version}").batch(b)'
        return pipec.outputs(pipec.main(body, "k: i64, b: i64"), *parameters(k=k, b=batch))

    assert outputs(2, 0) == [[0, 2, 4, 6]]
    assert outputs(2, 0, batch=3) == [[0, 2, 4], [6]]
    assert len(segments(pipec)) == 1
    assert outputs(3, 0) == [[0, 3, 6, 9]]
    assert outputs(2, 1) == [[1, 3, 5, 7]]
    assert outputs(2, 0, version="b") == [[0, 2, 4, 6]]
    assert len(segments(pipec)) == 4


def test_a_changed_image_is_decoded_again(pipec, photos):
    root = shutil.copytree(photos, pipec.folder / "photos")
    run_photos(pipec, f'{DECODED}.cache("store")', root)
    save(scene(20, 30, seed=1), root / "ants" / "00.jpg")
    changed = run_photos(pipec, f'{DECODED}.cache("store")', root)
    assert changed["digest"] == run_photos(pipec, DECODED, root)["digest"]


@pytest.mark.parametrize(
    "body",
    [
        'files("d/*/*").map(f => f.data).cache("store")',
        'list_files("d/*").interleave(p => files(p + "/*"), 1).map(f => f.data).cache("store")',
        'list_files("d/*").flat_map(p => files(p + "/*").map(f => f.data).cache("store"))',
    ],
)
def test_a_source_file_that_changes_comes_or_goes_is_noticed(pipec, body):
    program = pipec.main(body)
    for name in ("a/1", "b/2"):
        (pipec.folder / "d" / name).parent.mkdir(parents=True)
        (pipec.folder / "d" / name).write_text(name)
    assert pipec.outputs(program) == ["a/1", "b/2"]
    assert pipec.report(program)["files_read"] == 0
    changed = pipec.folder / "d/b/2"
    changed.write_text("new")
    os.utime(changed, ns=(0, changed.stat().st_mtime_ns + 1000))
    assert pipec.outputs(program) == ["a/1", "new"]
    (pipec.folder / "d/a/0").write_text("first")
    assert pipec.outputs(program) == ["first", "a/1", "new"]
    (pipec.folder / "d/a/1").unlink()
    assert pipec.outputs(program) == ["first", "new"]
    assert pipec.report(program)["files_read"] == 0


def test_a_killed_writer_leaves_nothing_behind(pipec):
    program = pipec.main(f'{NUMBERS}.cache("store")', "n: i64")
    arguments = (program, *parameters(n=10**9))
    for _ in range(2):
        with pipec.start("run", *arguments, "--print") as writer:
            assert writer.stdout.readline()
            writer.kill()
        assert (len(partials(pipec)), segments(pipec)) == (1, [])
    result = pipec("run", *arguments, "--take", 500, "--digest")
    assert "warning" not in result.stderr
    assert (partials(pipec), len(segments(pipec))) == ([], 1)
    uncached = pipec.main(NUMBERS, "n: i64")
    assert result.stdout.strip() == pipec.digest(uncached, *parameters(n=10**9), "--take", 500)


def test_four_writers_share_an_entry(pipec, numbers):
    arguments, digest = numbers
    writers = [pipec.start("run", *arguments, "--digest", text=True) for _ in range(4)]
    for writer in writers:
        stdout, stderr = writer.communicate(timeout=TIMEOUT_SECONDS)
        assert (writer.returncode, stdout.strip()) == (0, digest)
        assert "warning" not in stderr
    assert pipec.report(*arguments)["cache_misses"] == 0
    assert (len(segments(pipec)), partials(pipec)) == (1, [])


def test_a_full_disk_gives_one_warning(pipec, numbers):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    arguments, digest = numbers
    pipec("build", arguments[0], "-o", "program.so")
    result = pipec("run", "program.so", *arguments[1:], "--digest", preexec_fn=fill_the_disk)
    assert result.stdout.strip() == digest
    assert result.stderr.count("warning: cannot write") == 1
    assert (segments(pipec), partials(pipec)) == ([], [])


def test_a_directory_that_cannot_be_made_gives_a_warning(pipec, numbers):
    (pipec.folder / "store").write_text("mine")
    arguments, digest = numbers
    result = pipec("run", *arguments, "--digest")
    assert result.stdout.strip() == digest
    assert result.stderr.count(f"warning: cannot create '{pipec.folder}/store/") == 1


@pytest.mark.parametrize("place", [3, 9, 50_000, -100, -1, None])
def test_damage_is_computed_again_with_a_warning(pipec, numbers, place):
    arguments, digest = numbers
    pipec("run", *arguments)
    (segment,) = segments(pipec)
    data = bytearray(segment.read_bytes())
    if place is None:
        del data[len(data) // 2 :]
    else:
        data[place] ^= 0x10
    segment.write_bytes(data)
    result = pipec("run", *arguments, "--digest")
    assert result.stdout.strip() == digest
    assert result.stderr.count(f"{segment.name}' is damaged") == 1
    assert "warning" not in pipec("run", *arguments).stderr
    assert pipec.report(*arguments)["cache_misses"] == 0


@BOTH_KINDS
def test_a_partial_pass_then_a_full_one(pipec, cache):
    body = f"let all = range(9).map(x => sum(arange(x))){cache}\n all.take(2).concatenate(all)"
    sums = [x * (x - 1) // 2 for x in range(9)]
    program = pipec.main(body)
    assert pipec.outputs(program, "--take", 2) == sums[:2]
    assert pipec.outputs_at_both_levels(program, "--epochs", 2) == (sums[:2] + sums) * 2


@BOTH_KINDS
@pytest.mark.parametrize(
    "body",
    [
        "range(20).map(x => arange(9) + x).shuffle()CACHE",
        "range(20).map(x => arange(9) + x + random_int(0, 999))CACHE",
        "range(7).repeat(3).map(x => sum(arange(x)))CACHE.map(x => x + random_int(0, 999))",
        "range(7).map(x => sum(arange(x)))CACHE.repeat(3).map(x => x + random_int(0, 999))",
        'range(5).shuffle().distribute("pad").map(x => sum(arange(x)))CACHE'
        ".map(x => (x, is_padding(), random_int(0, 999)))",
        "range(9).repeat(2).shuffle().interleave(x => range(x).map(y => arange(y) + x)CACHE)",
    ],
)
def test_a_cache_changes_no_draw_order_or_mark(pipec, cache, body):
    options = ("--epochs", 2, "--rank", 1, "--world", 2, "--threads", 3)
    expected = pipec.outputs(pipec.main(body.replace("CACHE", "")), *options)
    assert expected[: len(expected) // 2] != expected[len(expected) // 2 :]
    program = pipec.main(body.replace("CACHE", cache))
    assert pipec.outputs_at_both_levels(program, *options) == expected
    assert pipec.outputs(program, *options) == expected


@BOTH_KINDS
def test_a_flip_is_drawn_afresh_over_cached_pixels(pipec, photos, cache):
    body = "image_folder(root).map(s => random_flip(decode_image(s.data)))"
    cached = run_photos(pipec, body + cache, photos, "--epochs", 3)
    assert cached["digest"] == run_photos(pipec, body, photos, "--epochs", 3)["digest"]
    assert cached["decodes"] == PHOTOS


def test_nested_datasets_share_one_store(pipec, photos):
    decoded = 'files(p + "/*").map(f => decode_image(f.data)).cache()'
    body = f'list_files(root + "/*").shuffle().interleave(p => {decoded})'
    # The second epoch may begin on a file that the first is still decoding.
    assert PHOTOS <= run_photos(pipec, body, photos, "--epochs", 9)["decodes"] <= 2 * PHOTOS


@BOTH_KINDS
def test_skips_are_counted_in_every_epoch(pipec, cache):
    body = f"range(15).map(x => sum(arange(9 // (x % 7)))).ignore_errors(){cache}"
    assert [run(pipec, body, "--epochs", 3)["skipped"] for _ in range(2)] == [9, 9]


def test_the_command_lists_and_removes_only_its_own(pipec, numbers):
    arguments, _ = numbers
    pipec("run", *arguments)
    (segment,) = segments(pipec)
    pipec("run", arguments[0], *parameters(n=7))
    store = pipec.folder / "store"
    newer = store / f"pipec-v2-{'0' * 32}" / segment.name
    foreign = [store / "notes", segment.parent / "rows.txt", store / "mine" / segment.name, newer]
    for path in foreign:
        path.parent.mkdir(exist_ok=True)
        path.write_text("keep")
    (store / f"pipec-v1-{'1' * 32}").symlink_to("mine")

    lines = pipec("cache", "list", "store").stdout.splitlines()
    (line,) = (line for line in lines if " 3,000 " in line)
    assert len(lines) == 4
    assert "program.pipe:2:" in line
    assert "removed 0 entries" in pipec("cache", "remove", "store", "--older-than", 1).stderr
    pipec("cache", "remove", "store", line.split()[0])
    assert (segment.exists(), len(segments(pipec))) == (False, 4)
    assert "a newer pipec" in pipec("cache", "remove", "store", "--all").stderr
    assert [path.read_text() for path in foreign] == ["keep"] * 4
    assert len(segments(pipec)) == 3
    assert "newer format" in pipec.error("cache", "remove", "store", "0" * 12, status=1)
    assert "no entry '../x'" in pipec.error("cache", "remove", "store", "../x", status=2)
    assert "--all" in pipec.error("cache", "remove", "store", status=2)


def test_an_error_below_a_complete_entry_names_the_element(pipec):
    (pipec.folder / "numbers").write_text("4\n2\n0\n1\n")
    body = 'text_lines("numbers").map(s => parse_int(s)).cache("store").map(x => 8 // (x + n))'
    command = ("run", pipec.main(body, "n: i64"))
    assert "line 3 of 'numbers'" in pipec.error(*command, *parameters(n=0), status=1)
    pipec(*command, *parameters(n=1))
    assert "element 2 of the cache 'store'" in pipec.error(*command, *parameters(n=0), status=1)
