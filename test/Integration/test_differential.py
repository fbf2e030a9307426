"""The differential tester finds nothing in pipec, and finds and shrinks a fault that is planted."""

import itertools
import random
import re
import shlex

import pytest
from differential.__main__ import main
from differential.bodies import random_body
from differential.checking import disagreement, find_faults
from differential.program import Outcome, source
from differential.running import Runner
from differential.shrinking import shrink, write_reproducer
from differential.ways import OPTIMIZED, REFERENCE
from harness import PIPEC, TIMEOUT_SECONDS

PROGRAMS = 12


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_a_random_program_means_the_same_in_every_way(tmp_path, seed):
    status = main([f"--pipec={PIPEC}", f"--seed={seed}", "--count=1", f"--out={tmp_path}"])
    assert status == 0, "\n".join(path.read_text() for path in tmp_path.glob("*.pipe"))


def planted(folder, when, action, timeout=TIMEOUT_SECONDS):
    """Runs pipec behind a script, which does `action` first if the arguments match `when`."""
    script = f'case "$*" in {when}) {action};; esac; exec {shlex.quote(str(PIPEC))} "$@"'
    return Runner(["sh", "-c", script, "sh"], folder, timeout)


def bodies_with(pattern):
    bodies = (random_body(random.Random(seed), itertools.count()) for seed in range(5000))
    return (
        body for body in bodies if re.search(pattern, str(body)) and 800 < len(str(body)) < 2000
    )


def first_fault(runner, pattern):
    ways = [REFERENCE, OPTIMIZED]
    return next(
        fault for body in bodies_with(pattern) for fault in find_faults(runner, [body], ways)
    )


MISCOMPILE = "sed -i 's/maximum(/minimum(/g' program.pipe"


def test_a_wrong_optimisation_is_shrunk_to_a_file_that_runs(pipec):
    runner = planted(pipec.folder, "build*-O2*", MISCOMPILE)
    fault = first_fault(runner, "maximum")
    assert (fault.kind, fault.ways) == ("outputs differ", [REFERENCE, OPTIMIZED])

    small = shrink(runner, fault, most_attempts=60)
    text = source(small.pipelines)
    assert text.count("maximum(") == 1
    assert len(text) < len(source(fault.pipelines)) / 2

    write_reproducer(small, pipec.folder / "fault.pipe")
    lines = (pipec.folder / "fault.pipe").read_text().splitlines()
    plain, optimized = (shlex.split(line)[2:] for line in lines if line.startswith("# pipec "))
    expected = pipec(*plain).stdout
    assert pipec(*optimized).stdout == expected
    pipec.write(text.replace("maximum(", "minimum("), "fault.pipe")
    assert pipec(*optimized).stdout != expected


def test_numpy_finds_what_both_levels_get_wrong(tmp_path):
    fault = first_fault(planted(tmp_path, "build*", MISCOMPILE), "maximum")
    assert (fault.kind, fault.ways) == ("NumPy disagrees", [REFERENCE])


def test_numpy_finds_a_function_that_is_slightly_wrong(tmp_path):
    edit = r"sed -i -E 's/= (exp|sin|cos|tanh)\(/= 1.00001 * \1(/' program.pipe"
    fault = first_fault(planted(tmp_path, "build*", edit), r"= (exp|sin|cos|tanh)\(")
    assert fault.kind == "NumPy disagrees"
    assert "out of bounds" in fault.details


@pytest.mark.parametrize(
    ("action", "kind"),
    [
        ("kill -SEGV $$", "'build' ends with -11"),
        ("exec sleep 600", "'build' hangs"),
        ("echo >program.pipe fn", "refused: expected"),
    ],
)
def test_a_compiler_that_breaks_is_a_fault(tmp_path, action, kind):
    runner = planted(tmp_path, "build*", action, 0.1 if "sleep" in action else TIMEOUT_SECONDS)
    assert first_fault(runner, "").kind.startswith(kind)


@pytest.mark.parametrize(
    ("reference", "other", "kind"),
    [
        (Outcome(("1",), "p.pipe:1:1: a"), Outcome(("1", "2")), None),
        (Outcome(("1",), "p.pipe:1:1: a"), Outcome(("1",), "p.pipe:1:9: b"), None),
        (Outcome(("1",), "p.pipe:1:1: a"), Outcome(("1",), "p.pipe:1:1: b"), "messages differ"),
        (Outcome(("1",), "p.pipe:1:1: a"), Outcome((), "p.pipe:1:1: a"), "fails alone"),
        (Outcome(("1",), "p.pipe:1:1: a"), Outcome(()), "lengths differ"),
        (Outcome(("1",)), Outcome(("1",), "p.pipe:1:1: a"), "fails alone"),
        (Outcome(("1",)), Outcome(("1", "2")), "lengths differ"),
        (Outcome(("0.0",)), Outcome(("-0.0",)), "outputs differ"),
        (Outcome((), skipped=1), Outcome((), skipped=2), "skips differ"),
    ],
)
def test_the_only_freedom_is_to_skip_a_failure(reference, other, kind):
    found = disagreement(reference, other)
    assert (found and found[0]) == kind


def test_a_map_after_a_batch_takes_no_length_of_strings(tmp_path):
    arguments = [f"--pipec={PIPEC}", "--seed=1018", "--count=1", "--brisk", "--attempts=0"]
    assert main([*arguments, f"--out={tmp_path}"]) == 0
