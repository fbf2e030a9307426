"""filter, take_while, enumerate, scan and ignore_errors: their outputs, failures and work."""

import itertools
import json

import pytest
from harness import parameters
from pictures import save, scene

LEVELS = ["-O0", "-O2"]
# Gives x, and fails where x ends in 7.
RISKY = "map(x => x + abs(1 // (x % 10 - 7)) // 2)"
SOUND = [x for x in range(40) if x % 10 != 7]

MEANINGS = {
    "range(5000).filter(x => x % 7 < 3)": [x for x in range(5000) if x % 7 < 3],
    "range(5000).filter(x => x < 0)": [],
    "range(5000).filter(x => x % 999 == 0).batch(4)": [[0, 999, 1998, 2997], [3996, 4995]],
    "range(9).map(x => arange(x)).filter(v => len(v) % 4 == 1)": [[0], [0, 1, 2, 3, 4]],
    "range(5000).take_while(x => x != 3000)": list(range(3000)),
    "range(3).repeat().enumerate().take_while((i, x) => i < 4)": [[0, 0], [1, 1], [2, 2], [3, 0]],
    "range(9).filter(x => x > 6).enumerate(-1)": [[-1, 7], [0, 8]],
    "range(3000).scan(0, (s, x) => (s + x, s + x))": list(itertools.accumulate(range(3000))),
    "range(5).scan((0, 1), (s, x) => ((s.1, s.0 + s.1), s.0))": [0, 1, 1, 2, 3],
    "range(3).scan([1, 2], (s, x) => (s * 2 + x, s))": [[1, 2], [2, 4], [5, 9]],
    'from_slices(["a", "b", "c"]).scan("", (s, x) => (s + x, x + s))': ["a", "ba", "cab"],
    f"range(40).{RISKY}.ignore_errors()": SOUND,
}


@pytest.mark.parametrize("body", MEANINGS)
def test_outputs(pipec, body):
    program = pipec.main(body)
    assert pipec.outputs_at_both_levels(program, "--epochs", 2) == 2 * MEANINGS[body]
    assert pipec.outputs(program, "--threads", 7, "--memory", "256K") == MEANINGS[body]


def test_enumerate_can_be_addressed(pipec):
    program = pipec.main("range(5, 1000000000000).enumerate().shuffle().take(3)")
    assert [x - i for i, x in pipec.outputs_at_both_levels(program)] == [5, 5, 5]


def test_a_filter_keeps_identities(pipec):
    draw = "map(x => (x, random_int(0, 1000000)))"
    every = pipec.outputs(pipec.main(f"range(50).{draw}"))
    some = pipec.outputs_at_both_levels(pipec.main(f"range(50).filter(x => x % 3 == 0).{draw}"))
    assert some == every[::3]


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    "operator", ["filter(x => x >= 0)", "take_while(x => x >= 0)", "scan(0, (s, x) => (x, x))"]
)
def test_a_failure_is_raised_at_its_place(pipec, operator, level):
    program = pipec.main(f"range(40).{RISKY}.{operator}")
    result = pipec("run", program, level, "--print", status=1)
    assert result.stdout.split() == list("0123456")
    assert "element 7 of the range" in result.stderr
    assert pipec.outputs(program, level, "--take", 7) == list(range(7))


def test_a_failure_after_take_while_ends_is_never_reached(pipec):
    program = pipec.main(f"range(40).{RISKY}.take_while(x => x < 5)")
    assert pipec.outputs_at_both_levels(program) == list(range(5))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"{RISKY}.filter(x => x % 2 == 0)", list(range(0, 40, 2))),
        ("filter(x => 1 // (x % 10 - 7) < 5)", SOUND),
        (f"{RISKY}.take_while(x => x < 39)", SOUND[:-1]),
        (f"{RISKY}.enumerate().map((i, x) => minimum(i, x))", SOUND),
        (f"{RISKY}.scan(0, (s, x) => (s + x, s + x))", list(itertools.accumulate(SOUND))),
        ("scan(0, (s, x) => (s + 1, s + abs(1 // (x % 10 - 7)) // 2))", list(range(36))),
    ],
)
def test_a_failed_row_reaches_ignore_errors(pipec, body, expected):
    program = pipec.main(f"range(40).{body}.ignore_errors()")
    assert pipec.outputs_at_both_levels(program) == expected
    assert pipec.report(program)["skipped"] == 4


@pytest.mark.parametrize("level", LEVELS)
def test_skips_count_when_delivery_passes_them(pipec, level):
    program = pipec.main(f"range(38).{RISKY}.ignore_errors().filter(x => x % 5 == 0)")
    counts = [pipec.report(program, level, "--take", n)["skipped"] for n in (2, 3, 8, 9)]
    assert counts == [0, 1, 3, 4]


def test_only_the_first_skips_are_named(pipec):
    program = pipec.main(f"range(200).{RISKY}.ignore_errors()")
    result = pipec("run", program, "--epochs", 2, "--json")
    assert json.loads(result.stdout)["skipped"] == 40
    assert result.stderr.count("warning: skipped an element") == 5
    assert "element 47 of the range" in result.stderr


def test_ignore_errors_forces_reads_and_names_the_file(pipec, tmp_path):
    for name in "abc":
        save(scene(8, 8, seed=1), tmp_path / "images" / "class" / f"{name}.png")
    (tmp_path / "images" / "class" / "b.png").write_text("no picture")
    program = pipec.main(
        'image_folder("images").map(s => (decode_image(s.data), s.label)).ignore_errors()'
        ".map((image, label) => label)"
    )
    assert pipec.outputs_at_both_levels(program) == [0, 0]
    assert "b.png" in pipec("run", program).stderr


def test_ignore_errors_passes_on_what_is_not_the_fault_of_a_row(pipec, tmp_path):
    (tmp_path / "cut.bin").write_bytes(b"aabbc")
    program = pipec.main('fixed_records("cut.bin", 2).ignore_errors()')
    assert "record 2 of 'cut.bin' is partial" in pipec.error("run", program, status=1)

    program = pipec.main("range(3).map(x => arange(x * n)).ignore_errors()", "n: i64")
    error = pipec.error("run", program, *parameters(n=1000000), "--memory", "1M", status=1)
    assert "more than the memory budget" in error
    assert "skipped an element" not in error


def test_a_filter_does_not_read_what_it_drops(pipec, tmp_path):
    (tmp_path / "a.txt").write_text("small")
    (tmp_path / "b.txt").write_bytes(bytes(2 << 20))
    program = pipec.main('files("*.txt").filter(f => f.path == "a.txt").map(f => f.data)')
    assert pipec.outputs_at_both_levels(program, "--memory", "1M") == ["small"]
