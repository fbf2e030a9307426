"""`pipec check` refuses all that `pipec build` does, and says all that is wrong in one run."""

import re

import pytest
from bounded import refusal
from harness import ROOT, SHARED


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("range(4).to_device().filter(x => x > 1)", "this filter needs its elements on the host"),
        ('files("*").to_device().map(s => decode_image(s.data))', "cannot run on the GPU"),
        ('list_files("*").map(path => lookup("a", path))', "'lookup' loads its file once"),
    ],
)
def test_an_error_that_only_a_pass_finds(pipec, body, message):
    program = pipec.main(body)
    result = pipec("check", program, status=1)
    assert message in result.stderr
    assert result.stdout == ""
    assert result.stderr == pipec.error("build", program, "-o", "out.so", status=1)


def assert_reports(pipec, text, kind, status):
    """The lines with a comment, and no others, get one message each, which holds the comment."""
    program = pipec.write(text)
    lines = (pipec.folder / program).read_text().splitlines()
    expected = [(n, line.split("# ")[1]) for n, line in enumerate(lines, 1) if "# " in line]
    stderr = pipec.error("check", program, status=status)
    found = re.findall(rf"^program.pipe:(\d+):\d+: {kind}: (.*)", stderr, re.MULTILINE)
    assert [int(number) for number, _ in found] == [number for number, _ in expected], stderr
    for (_, message), (_, words) in zip(found, expected, strict=True):
        assert words in message


def read_cases(name):
    text = (ROOT / "test/Integration/Inputs" / name).read_text()
    return dict(case.split("\n", 1) for case in text.split("=== ")[1:])


ERRORS, WARNINGS = read_cases("errors.txt"), read_cases("warnings.txt")


@pytest.mark.parametrize("case", ERRORS)
def test_each_error_is_reported_once(pipec, case):
    assert_reports(pipec, ERRORS[case], "error", status=1)


@pytest.mark.parametrize("case", WARNINGS)
def test_each_likely_mistake_is_reported_once(pipec, case):
    assert_reports(pipec, WARNINGS[case], "warning", status=0)


def test_a_byte_order_mark_is_no_indentation(pipec):
    text = "\ufefffn f(x: i64) {\n  const A = 1  # write 'let'\n  x + A\n}\n"
    assert_reports(pipec, text, "error", status=1)


def test_several_programs(pipec):
    sound = pipec.write("pipeline p() { range(2) }", "sound.pipe")
    faulty = [pipec.write("const A = B", name) for name in ("first.pipe", "last.pipe")]
    result = pipec("check", faulty[0], sound, faulty[1], status=1)
    assert result.stdout == "sound.pipe: p() -> i64\n"
    assert re.findall(r"^(\S+):1:11: error", result.stderr, re.M) == ["first.pipe", "last.pipe"]
    assert pipec("check", sound, sound).stdout == result.stdout * 2
    result = pipec("check", "absent.pipe", faulty[0], sound, status=2)
    assert "cannot read 'absent.pipe'" in result.stderr
    assert "first.pipe:1:11: error" in result.stderr
    assert result.stdout == "sound.pipe: p() -> i64\n"
    with (pipec.folder / pipec.write("pipeline q() { range(2) }")).open() as typed:
        result = pipec("check", "--source-name", "typed.pipe", "-", sound, stdin=typed)
    assert result.stdout == "typed.pipe: q() -> i64\nsound.pipe: p() -> i64\n"


def test_errors_in_several_files(pipec):
    pipec.write("fn f(x: i64) { x + }\nfn g(x: i64) { x + 0.5 }", "other.pipe")
    program = pipec.write('import "other.pipe"\nconst A = f(1) + g(1)\nconst B = C')
    places = re.findall(r"^(\S+:\d+):\d+: error", pipec.error("check", program, status=1), re.M)
    assert places == ["other.pipe:1", "other.pipe:2", "program.pipe:3"]


@pytest.mark.parametrize("line", ["const A{} = )", "const A{} = 1 + true", "fn g{}(x) {{ y }}"])
def test_twenty_errors_are_shown(pipec, line):
    lines = ["const B = C", *(line.format(number) for number in range(5000))]
    stderr = refusal(pipec, "check", pipec.write("\n".join(lines)))
    assert stderr.count(": error: ") == 20
    assert stderr.endswith("note: no more than 20 errors are shown\n")


def test_an_error_that_is_reached_in_countless_ways(pipec):
    calls = "".join(f"fn g{n + 1}(x) {{ (g{n}(x), g{n}(x)) }}\n" for n in range(60))
    program = pipec.write(f"fn g0(x) {{ x + true }}\n{calls}const A = g60(1)")
    assert refusal(pipec, "check", program).count(": error: ") == 1


def test_no_false_alarm(pipec):
    folders = [ROOT / "std", ROOT / "examples", ROOT / "bench", SHARED]
    programs = [path for folder in folders for path in folder.rglob("*.pipe")]
    assert len(programs) > 30
    warnings = "".join(pipec("check", path).stderr for path in programs)
    # The benchmark misplaces its caches on purpose.
    assert re.findall(r".*: warning: (?!this cache follows the random).*", warnings) == []


def test_a_lost_token_gives_one_syntax_error(pipec):
    """Each bracket and comma of a program is left out in turn."""
    text = "".join((ROOT / name).read_text() for name in ("std/color.pipe", "examples/photos.pipe"))
    code = re.sub(r'"[^"\n]*"|#.*', lambda found: " " * len(found[0]), text)
    places = [found.start() for found in re.finditer(r"[][(){},]", code)]
    for place in places:
        pipec.write(text[:place] + " " + text[place + 1 :], f"{place}.pipe")
    files = re.findall(r"^\./(\d+)\.pipe:.* error: ", pipec.error("fmt", ".", status=1), re.M)
    assert len(set(files)) > 0.9 * len(places) > 300
    assert [text[: int(file)][-40:] for file in set(files) if files.count(file) > 1] == []
