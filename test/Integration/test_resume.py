"""Saved states: a resumed run continues the unbroken one, or is refused with the reason."""

import gzip
import itertools
import json
import os
import subprocess

import pytest
from differential.operators import chains_with_every_step
from differential.program import source, write_data
from harness import BUILD, TIMEOUT_SECONDS, parameters

RESUME_CHECK = BUILD / "test/Unit/Runtime/resume-check"
SAVE = ("--save-state", "state")
LOAD = ("--load-state", "state")
DRAW = "map(x => (x, random_int(0, 1000000000)))"


@pytest.mark.parametrize("seed", range(int(os.environ.get("PIPEC_RESUME_SEEDS", "2"))))
def test_random_pipelines_resume_at_every_position(pipec, seed):
    chains = chains_with_every_step(seed)
    text = source(chains)
    write_data(pipec.folder, text)
    program = pipec.write(text)
    pipec("build", program, "-O0", "-o", "plain.so")
    pipec("build", program, "-o", "optimized.so")
    world = (1, 3, 2)[seed % 3]
    checked = subprocess.run(
        [RESUME_CHECK, "plain.so", "optimized.so", str(world - 1), str(world)],
        cwd=pipec.folder,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert checked.returncode == 0, checked.stdout + checked.stderr + text
    assert int(checked.stdout) > 4 * len(chains)


def test_take_counts_from_the_resume_and_epochs_from_the_start(pipec):
    program = pipec.main(f"range(7).shuffle().{DRAW}.batch(2)")
    whole = pipec.outputs(program, "--epochs", 3)
    pieces = pipec.outputs(program, "--epochs", 3, "--take", 0, *SAVE)
    for take, level in [(3, "-O0"), (1, "-O2"), (5, "-O0")]:
        pieces += pipec.outputs(program, level, "--epochs", 3, "--take", take, *LOAD, *SAVE)
    assert pipec.outputs(program, "--epochs", 2, *LOAD) == []
    assert pieces + pipec.outputs(program, "--epochs", 3, *LOAD, *SAVE) == whole
    assert (
        pipec.outputs(program, "--epochs", 4, *LOAD) == pipec.outputs(program, "--epochs", 4)[12:]
    )
    assert sorted(os.listdir(pipec.folder)) == ["program.pipe", "state"]


@pytest.mark.parametrize(
    "body",
    [
        "SOURCE.shuffle().batch(1000)",
        "SOURCE.shuffle(5000).batch(1000)",
        "SOURCE.split(0.0, 1.0).shuffle().repeat().distribute().batch(1000).take(1000)",
        "mix([SOURCE.shuffle(), SOURCE.repeat()], [0.7, 0.3]).batch(1000).take(1000)",
    ],
)
def test_resuming_a_million_reads_nothing_that_was_delivered(pipec, body):
    (pipec.folder / "data").write_bytes(os.urandom(1_000_000))
    program = pipec.main(body.replace("SOURCE", 'fixed_records("data", 1)'))
    pipec("run", program, "--take", 900, *SAVE)
    assert (pipec.folder / "state").stat().st_size < 4096
    report = pipec.report(program, *LOAD)
    assert (report["outputs"], report["bytes_read"]) == (100, 100_000)


def test_a_stream_resumes_in_the_file_that_it_had_reached(pipec):
    for index in range(10):
        (pipec.folder / f"{index}.gz").write_bytes(gzip.compress(bytes([65 + index]) * 50))
    program = pipec.main('fixed_records("*.gz", 1).skip(10).batch(20)')
    pipec("run", program, "--take", 20, *SAVE)
    assert pipec.report(program, *LOAD)["files_read"] == 2
    assert pipec.outputs(program, *LOAD) == pipec.outputs(program)[20:]


def rows_of(outputs):
    return [row for xs, draws in outputs for row in zip(xs, draws, strict=True)]


@pytest.mark.parametrize(
    ("source", "batch", "level"),
    [("range(60)", "batch", "-O2"), ("range(60).filter(x => x >= 0)", "padded_batch", "-O0")],
)
def test_another_world_and_batch_size_get_the_rest(pipec, level, source, batch):
    def run(world, size, *arguments):
        call = (program, level, "--world", world, "-p", f"b={size}", *arguments)
        ranks = [
            pipec.outputs(*call, "--rank", rank, "--save-state", f"{next(states)}")
            for rank in range(world)
        ]
        assert len({len(steps) for steps in ranks}) == 1
        return [row for steps in ranks for row in rows_of(steps)]

    program = pipec.main(f"{source}.shuffle().distribute().{DRAW}.{batch}(b)", "b: i64")
    states = itertools.count()
    alone = run(1, 7, "--epochs", 2)
    first = run(2, 4, "--take", 3)
    second = run(3, 5, "--load-state", 2, "--take", 1)
    third = run(3, 5, "--load-state", 3)
    assert sorted(first + second + third) == sorted(alone[:60])
    assert run(1, 8, "--load-state", 1, "--epochs", 2) == alone[24:]


@pytest.mark.parametrize(
    ("body", "change", "words"),
    [
        ("range(n).batch(b)", ("--seed", 4), "the seed 0, but this run has the seed 4"),
        ("range(n).distribute().batch(b)", parameters(n=9), "'n' = 50, but this run has 9"),
        ("range(n).batch(b)", parameters(b=3), "this pipeline has no distribute()"),
        ("range(n).batch(b).distribute()", parameters(b=3), "'b' = 2, but this run has 3"),
        ("range(n).distribute().shuffle(4).batch(b)", parameters(b=3), "here shuffle follows it"),
        ("range(n).distribute().batch(b).take(5)", ("--world", 3), "world size 2, but this run"),
        ("range(n).distribute().filter(x => x > b)", ("--rank", 1), "saved by rank 0"),
    ],
)
def test_a_state_of_another_run_is_refused(pipec, body, change, words):
    call = ("run", pipec.main(body, "n: i64 = 50, b: i64 = 2"), "--rank", 0, "--world", 2)
    pipec(*call, "--take", 1, *SAVE)
    stderr = pipec.error(*call, *change, *LOAD, status=1)
    assert "cannot resume from 'state'" in stderr
    assert words in stderr


def test_a_batch_size_that_also_decides_the_data_may_not_change(pipec):
    body = "range(50).filter(x => x % b != 1).distribute().batch(b)"
    program = pipec.main(body, "b: i64 = 2")
    pipec("run", program, "--take", 1, *SAVE)
    assert "the parameter 'b' = 2" in pipec.error("run", program, "-p", "b=3", *LOAD, status=1)


def test_a_state_outlasts_a_compiler_that_gives_another_fingerprint(pipec):
    program = pipec.main("range(5)")
    pipec("run", program, "--take", 2, *SAVE)
    plan = json.loads(pipec("build", program, "--emit=plan").stdout)["pipelines"][0]
    pipec("build", program, "-o", "later.so")
    later = pipec.folder / "later.so"
    fingerprint = plan["fingerprint"].encode()
    assert fingerprint in later.read_bytes()
    later.write_bytes(later.read_bytes().replace(fingerprint, b"0" * len(fingerprint)))
    assert pipec.outputs("later.so", *LOAD) == [2, 3, 4]


def test_a_state_of_another_program_is_refused_but_layout_does_not_count(pipec):
    pipec("run", pipec.main("range(5).map(x => x + 1)"), "--take", 2, *SAVE)
    assert pipec.outputs(pipec.main("range(5) # five\n.map(y => y + 1)"), *LOAD) == [3, 4, 5]
    changed = pipec.main("range(5).map(x => x + 2)")
    assert "from another program" in pipec.error("run", changed, *LOAD, status=1)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ('image_folder("root")', "it had 2 images in 1 class, and this run has 3 images"),
        ('fixed_records("root/a/*", 1)', "it had 2 bytes in 2 files, and this run has 3 bytes"),
        ('files("root/a/*")', "another data set"),
    ],
)
def test_a_state_of_another_data_set_is_refused(pipec, source, words):
    folder = pipec.folder / "root/a"
    folder.mkdir(parents=True)
    for name in ("1.jpg", "2.jpg"):
        (folder / name).write_text("x")
    program = pipec.main(source)
    pipec("run", program, "--take", 1, *SAVE)
    (folder / "3.jpg").write_text("x")
    assert words in pipec.error("run", program, *LOAD, status=1)
    (folder / "1.jpg").unlink()
    assert "another data set" in pipec.error("run", program, *LOAD, status=1)


def test_a_bad_file_is_named_and_a_good_one_kept(pipec):
    program = pipec.main("range(5)")
    assert "cannot read the state 'state'" in pipec.error("run", program, *LOAD, status=1)
    refused = pipec("run", program, "--print", "--save-state", "no/state", status=2)
    assert "cannot write the state 'no/state'" in refused.stderr
    assert refused.stdout == ""

    pipec("run", program, "--take", 2, *SAVE)
    state = pipec.folder / "state"
    whole = state.read_bytes()
    pipec("run", program, "--seed", 1, *LOAD, *SAVE, status=1)
    assert state.read_bytes() == whole
    for damaged in (b"", whole[:-3], whole[:40] + b"?" + whole[41:], b"some other file" * 9):
        state.write_bytes(damaged)
        assert "'state': the state is damaged" in pipec.error("run", program, *LOAD, status=1)


def test_a_fault_leaves_the_position_before_it(pipec):
    program = pipec.main("range(5).map(x => 6 // (3 - x))")
    assert pipec("run", program, "--print", *SAVE, status=1).stdout.split() == ["2", "3", "6"]
    assert pipec("run", program, "--print", *LOAD, status=1).stdout == ""
