"""Files that change or go under a run cost it no state and no cache, and never its data."""

import gzip
import os
import resource
import shutil
import subprocess
from functools import partial

import pytest
from harness import TIMEOUT_SECONDS, mishaps
from mock_storage import Reply
from pictures import save, scene
from records import put

LINES = 60_000
READERS = ['text_lines("d/*")', 'fixed_records("d/*", 8)']


def numbers(file):
    return "".join(f"{file}{line:06}\n" for line in range(LINES)).encode()


@pytest.fixture
def folder(pipec):
    (pipec.folder / "d").mkdir()
    for file in range(3):
        put(pipec, f"d/{file}", numbers(file))
    return pipec.folder / "d"


def interrupted(pipec, meddle, *command):
    """The run is held by a full pipe while `meddle` is called."""
    with pipec.start(*command, "--print", "--memory", "256K", text=True, bufsize=1) as process:
        first = process.stdout.readline()
        meddle()
        rest, stderr = process.stdout.read(), process.stderr.read()
        status = process.wait(TIMEOUT_SECONDS)
    return subprocess.CompletedProcess(command, status, first + rest, stderr)


def replace(path, content):
    (path.parent.parent / "new").write_bytes(content)
    (path.parent.parent / "new").replace(path)


def write_over(path, content):
    with path.open("r+b") as file:
        file.write(content)


CHANGES = {
    "a later one is cut": lambda folder: os.truncate(folder / "2", 1003),
    "a later one is replaced": lambda folder: replace(folder / "2", numbers(7)),
    "the open one is written over": lambda folder: write_over(folder / "0", numbers(7)),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("reader", READERS)
def test_a_file_that_changes_is_an_error(pipec, folder, reader, change):
    pipec("build", pipec.main(f"{reader}.ignore_errors()"), "-o", "a.so")
    whole = pipec("run", "a.so", "--print").stdout
    result = interrupted(pipec, lambda: CHANGES[change](folder), "run", "a.so")
    assert result.returncode == 1
    assert "has changed" in result.stderr
    assert "'d/" in result.stderr
    assert whole.startswith(result.stdout)


@pytest.mark.parametrize("order", ["", ".shuffle()"])
@pytest.mark.parametrize("reader", READERS)
def test_a_change_between_short_reads_delivers_no_new_byte(pipec, folder, reader, order):
    command = ("run", pipec.main(f"{reader}{order}.ignore_errors()"), "--print", "--memory", "256K")
    whole = pipec(*command).stdout
    with mishaps(pipec, read="spoil", file="d/0", offset=8 * LINES - 2):
        result = pipec(*command, status=1)
    assert "'d/0' has changed" in result.stderr
    assert whole.startswith(result.stdout)


@pytest.mark.parametrize("reader", READERS)
def test_a_file_that_is_not_kept_open_is_checked_too(pipec, reader):
    (pipec.folder / "d").mkdir()
    for file in range(50):
        put(pipec, f"d/{file:02}", f"{file:07}\n".encode() * 100)
    few_descriptors = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (64, 64))
    # A shard is addressed, and read in order, so only the first files are kept.
    command = ("run", pipec.main(f"{reader}.shard(2, 1).ignore_errors()"), "--print")
    whole = pipec(*command, "--threads", 1).stdout
    with mishaps(pipec, read="spoil", file="d/49", offset=798):
        result = pipec(*command, "--threads", 1, status=1, preexec_fn=few_descriptors)
    assert "'d/49' has changed while it was read" in result.stderr
    assert whole.startswith(result.stdout)


@pytest.mark.parametrize("reader", READERS)
def test_a_compressed_file_that_is_replaced_as_it_is_opened_is_an_error(pipec, reader):
    (pipec.folder / "d").mkdir()
    put(pipec, "d/0", gzip.compress(b"earlier\n"))
    put(pipec, "new", gzip.compress(b"later!!\n" * 2))
    with mishaps(pipec, read="replace", file="d/0", new_file="new"):
        result = pipec("run", pipec.main(f"{reader}.ignore_errors()"), "--print", status=1)
    assert "'d/0' has changed" in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("reader", READERS)
def test_a_copy_with_the_same_time_is_no_change(pipec, folder, reader):
    def copy():
        shutil.copy2(folder / "2", pipec.folder / "copy")
        (pipec.folder / "copy").replace(folder / "2")

    program = pipec.main(reader)
    result = interrupted(pipec, copy, "run", program)
    assert (result.returncode, result.stdout) == (0, pipec("run", program, "--print").stdout)


def test_a_state_is_saved_though_a_file_is_gone(pipec, folder):
    program = pipec.main(READERS[0])
    whole = pipec("run", program, "--print").stdout
    away = pipec.folder / "away"
    command = ("run", program, "--save-state", "state")
    before = interrupted(pipec, lambda: (folder / "2").rename(away), *command)
    assert "cannot open 'd/2'" in before.stderr
    away.rename(folder / "2")
    assert before.stdout + pipec("run", program, "--print", "--load-state", "state").stdout == whole


def test_a_state_is_of_the_files_that_were_read(pipec, folder):
    command = ("run", pipec.main(READERS[0]), "--take", LINES // 2)
    result = interrupted(
        pipec, lambda: replace(folder / "0", numbers(7)), *command, "--save-state", "state"
    )
    assert result.returncode == 0
    assert "another data set" in pipec.error(*command, "--load-state", "state", status=1)


def test_a_stall_leaves_a_state_and_is_reported_on_resuming(pipec, folder):
    program = pipec.main(READERS[0])
    whole = pipec("run", program, "--print").stdout
    command = ("run", program, "--print", "--stall-timeout", "2s")
    with mishaps(pipec, read="hang", file="d/1", offset=100):
        before = pipec(*command, "--save-state", "state", status=1)
        resumed = pipec(*command, "--load-state", "state", status=1)
    assert "no progress for 2 s" in before.stderr
    assert "waits for the file 'd/1'" in resumed.stderr
    assert before.stdout + pipec(*command, "--load-state", "state").stdout == whole


@pytest.mark.parametrize("place", ["local", "remote"])
def test_a_cache_outlasts_an_outage_of_its_sources(pipec, folder, storage, place):
    storage.objects["0"] = numbers(0)
    path = "d/0" if place == "local" else f"{storage.url}/0"
    body = f'from_slices(["{path}"]).flat_map(p => text_lines(p)).map(s => len(s)).cache("store")'
    program = pipec.main(body)
    pipec("run", program)

    folder.rename(pipec.folder / "away")
    usual, storage.meddle = storage.meddle, lambda *_: Reply(403)
    pipec("run", program, status=1)
    (pipec.folder / "away").rename(folder)
    storage.meddle = usual
    assert pipec.report(program)["disk_cache_hits"] == LINES


def test_an_artifact_that_is_written_over_changes_no_run(pipec):
    for name, step in (("a.so", 3), ("b.so", 5)):
        pipec("build", pipec.main(f"range(200000).map(x => x * {step})"), "-o", name)
    whole = pipec("run", "a.so", "--print").stdout
    overwrite = partial(shutil.copyfile, pipec.folder / "b.so", pipec.folder / "a.so")
    assert interrupted(pipec, overwrite, "run", "a.so").stdout == whole


def test_no_state_passes_over_output_that_was_lost(pipec, folder):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    pipec("build", pipec.main(READERS[0]), "-o", "a.so")
    command = ("run", "a.so", "--print", "--save-state", "state")
    with (pipec.folder / "out").open("w") as output:
        error = pipec(*command, stdout=output, preexec_fn=limit_files, status=1).stderr
    assert "no state is saved" in error
    assert not (pipec.folder / "state").exists()


@pytest.mark.parametrize("option", ["--save-state", "--list-skipped"])
def test_an_option_does_not_write_over_data(pipec, folder, option):
    error = pipec.error("run", pipec.main(READERS[0]), option, "d/1", status=2)
    assert "'d/1': it is some other file" in error
    assert (folder / "1").read_bytes() == numbers(1)


def test_a_link_to_a_folder_that_is_away_shifts_no_label(pipec):
    for name in "bc":
        (pipec.folder / "photos" / name).mkdir(parents=True)
        save(scene(8, 8), pipec.folder / "photos" / name / "0.png")
    (pipec.folder / "photos" / "a").symlink_to("nowhere")
    error = pipec.error("run", pipec.main('image_folder("photos")'), status=1)
    assert "the link 'photos/a' leads nowhere" in error

    program = pipec.main('image_folder("photos", classes = ["a", "b", "c"]).map(s => s.label)')
    result = pipec("run", program, "--print")
    assert result.stdout == "1\n2\n"
    assert "lead nowhere, and are left out: 'photos/a'" in result.stderr
