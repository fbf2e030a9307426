"""pipec fmt: its style, that it keeps meaning and comments, and how it treats files."""

import json
import os
import random
import re
import resource
import shutil

import pytest
from bounded import run_bounded
from differential.__main__ import random_program
from differential.program import source
from harness import ROOT, SHARED, Pipec

UGLY, NEAT = "const  A=1\n", "const A = 1\n"


def formatted(pipec, text):
    """Also checks that a second run changes nothing."""
    path = pipec.folder / "text.pipe"
    path.write_bytes(text.encode(errors="surrogateescape"))
    pipec("fmt", path)
    pipec("fmt", "--check", path)
    return path.read_bytes().decode(errors="surrogateescape")


def read_cases():
    text = (ROOT / "test/Integration/Inputs/formatting.txt").read_text()
    cases = (case.split("\n", 1) for case in text.split("=== ")[1:])
    return {name: (pair.split("---\n")[0], pair.split("---\n")[-1]) for name, pair in cases}


STYLE = read_cases()


@pytest.mark.parametrize("case", STYLE)
def test_the_style(pipec, case):
    before, after = STYLE[case]
    assert formatted(pipec, before) == after


def test_the_library_the_examples_and_the_workloads_are_in_the_style(pipec):
    folders = [ROOT / "std", ROOT / "examples", *SHARED.glob("workloads")]
    assert pipec("fmt", "--check", *folders).stderr == ""


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", ""),
        ("\n \n;\n", ""),
        ("# alone", "# alone\n"),
        ("const A=1", NEAT),
        ("fn f() {\n\tlet\ta = 1\t# b\t\n\ta\n}", "fn f() {\n  let a = 1  # b\n  a\n}\n"),
        ("const A=1 # a\r\n\r\n\r\nconst B=2\n", "const A = 1  # a\r\n\r\nconst B = 2\r\n"),
        ("const A=1\nconst B=2 # b\r\n", "const A = 1\nconst B = 2  # b\n"),
        ("\ufeff\n# a\nconst A=1", "\ufeff# a\n" + NEAT),
        ('const A="\udcff\t\r" #\udcfe\0 a', 'const A = "\udcff\t\r"  #\udcfe\0 a\n'),
        ('const A = f("' + "é" * 85 + '")\n',) * 2,
    ],
)
def test_encodings_and_line_ends(pipec, before, after):
    assert formatted(pipec, before) == after


TOKEN = re.compile(
    r'#[^\n]*|\n|"(?:\\.|[^"\\])*"|(?<=[\w)\]}]\.)\d+|0[xb]\w+|[A-Za-z_]\w*'
    r"|(?:\d[\d_]*(?:\.(?!\.)[\d_]*)?|(?<![\w)\]}.])\.\d+)(?:[eE][-+]?\d+)?"
    r"|=>|->|\.\.|(?:\*\*|//|<<|>>|[-+*/%&|^<>=!])=?|\S"
)
# A line break before one of these ends a statement, if the token before it can end one.
CONTINUES = re.compile(r"[(\[]|and|or|(?:\*\*|//|<<|>>|[-+*/%&|^<>=!])=?")
ENDS = re.compile(r'(?!(?:and|or|not|if|in|while|let|var)$)(?:[\w")\]}?].*|\.\d.*)')


def comments(text):
    return [token.rstrip() for token in TOKEN.findall(text) if token.startswith("#")]


def words_of(text):
    return "".join(token for token in TOKEN.findall(text) if token[0] not in "#\n,;")


def scatter(text, rng, share):
    """Puts line breaks and comments in a share of the places where the language allows them."""
    tokens = [token for token in TOKEN.findall(text) if not token.startswith("#")]
    words = [token for token in tokens if token != "\n"] + ["", ""]
    parts, in_block, seen = [], [True], 0
    for token in tokens:
        if token == "\n":
            parts.append(token)
            continue
        ends = ENDS.fullmatch(words[seen - 1]) or words[seen - 2] == "."
        if rng.random() < share and not (in_block[-1] and ends and CONTINUES.fullmatch(token)):
            forms = ["\n", "\n\n\n", " # {} (\n", '\n#{} "\n', "# {}\n\n\t# }} \n\n"]
            parts.append(rng.choice(forms).format(seen))
        parts.append(rng.choice([" ", "\t", "   "]) + token)
        if token in ("(", "[", "{"):
            in_block.append(token == "{" and words[seen + 2] != ":")
        elif token in (")", "]", "}"):
            in_block.pop()
        seen += 1
    return "".join(parts)


def meaning(pipec, path):
    """The IR of a program, or else its errors, without what layout changes."""
    result = pipec("build", path, "--emit=pipe", status=None)
    errors = sorted(re.findall(r" error: (.*)", result.stderr))
    return re.sub(r'"[0-9a-f]{32}"', "", result.stdout), errors


def written_programs():
    """All in the tree and beside it. A lit test may hold several."""
    folders = [ROOT / name for name in ("bench", "examples", "std", "test")] + [SHARED]
    for path in sorted(path for folder in folders for path in folder.rglob("*.pipe")):
        yield from re.split(r"^#--- .*\n", path.read_text(), flags=re.MULTILINE)


def generated_programs():
    """With every form of expression, on lines of thousands of characters."""
    yield from (source(random_program(seed)) for seed in range(9))
    for path in SHARED.glob("conformance/*.jsonl"):
        programs = (json.loads(line)["program"] for line in path.read_text().splitlines())
        yield "\n".join(text.replace("main", f"p{n}") for n, text in enumerate(programs))


def format_all(pipec, texts):
    """Formats the files in place. Each keeps its words and comments, and then stays as it is."""
    for path, text in texts.items():
        path.write_text(text)
    pipec("fmt", *texts)
    pipec("fmt", "--check", *texts)
    for path, before in texts.items():
        after = path.read_text()
        assert comments(after) == comments(before)
        assert words_of(after) == words_of(before)
        assert not re.search(r"[ \t]\n|\n\n\n", after)


@pytest.fixture(scope="module")
def programs(tmp_path_factory, compile_cache):
    """The path, the text and the meaning of each that has no syntax error."""
    pipec = Pipec(tmp_path_factory.mktemp("programs"), compile_cache)
    texts = dict(enumerate([*written_programs(), *generated_programs()]))
    paths = {n: pipec.folder / pipec.write(text, f"{n}.pipe") for n, text in texts.items()}
    errors = pipec("fmt", "--check", ".", status=1).stderr
    refused = {int(n) for n in re.findall(r"^\./(\d+)\.pipe:.* error: ", errors, re.MULTILINE)}
    assert all(re.search("CHECK: .* error: ", texts[number]) for number in refused)
    return [(paths[n], texts[n], meaning(pipec, paths[n])) for n in texts if n not in refused]


def test_every_program_keeps_its_meaning(pipec, programs):
    format_all(pipec, {path: text for path, text, _ in programs})
    assert sum(bool(code) for _, _, (code, _) in programs) > 80
    for path, _, before in programs:
        assert meaning(pipec, path) == before, path.read_text()


@pytest.mark.parametrize("share", [0.1, 1])
def test_comments_and_line_breaks_in_every_place(pipec, programs, share):
    rng = random.Random(share)
    format_all(pipec, {path: scatter(text, rng, share) for path, text, _ in programs})
    for path, _, (code, errors) in programs:
        assert not code or meaning(pipec, path) == (code, errors), path.read_text()


def test_the_library_keeps_its_meaning(pipec):
    """Its files have no pipelines, so one program calls them. It finds the copy beside it."""
    library = shutil.copytree(ROOT / "std", pipec.folder / "std")
    calls = ["rand_augment(x)", "color_jitter(x)", "random_erasing(x)", "gaussian_blur(x, 3)"]
    calls += ["cutmix(stack([x]), [0], 2)", "random_flip_scene(make_scene(x))"]
    body = f"range(1).map(_ => fill([9, 9, 3], u8(1))).map(x => ({', '.join(calls)}))"
    program = pipec.write(f'import "std/vision.pipe"\npipeline main() {{ {body} }}')
    before, rng = meaning(pipec, program), random.Random(0)
    format_all(pipec, {path: scatter(path.read_text(), rng, 0.5) for path in library.iterdir()})
    assert len(before[0]) > 100_000
    assert meaning(pipec, program) == before


def test_long_lines_are_wrapped(pipec):
    lines = formatted(pipec, "\n".join(generated_programs())).splitlines()
    assert len(lines) > 500
    assert [line for line in lines if len(line) > 100] == []


def test_a_saved_state_outlives_formatting(pipec):
    program = pipec.write("pipeline main() { let n = 9; range(n,).shuffle(\n);\n}")
    whole = pipec.outputs(program)
    pipec("run", program, "--take", 4, "--save-state", "state")
    pipec("fmt", program)
    assert pipec.outputs(program, "--load-state", "state") == whole[4:]


def test_the_standard_input(pipec):
    with open(pipec.folder / pipec.write(UGLY)) as file:
        assert pipec("fmt", "-", stdin=file).stdout == NEAT
        file.seek(0)
        assert pipec("fmt", "--check", "-", stdin=file, status=1).stdout == "<stdin>\n"
    with open(pipec.folder / pipec.write("const A =")) as file:
        result = pipec("fmt", "-", "--source-name", "a.pipe", stdin=file, status=1)
    assert (result.stdout, result.stderr.split(" error")[0]) == ("", "a.pipe:1:10:")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def test_a_folder_and_check(pipec):
    for name in ("a/b", ".hidden"):
        (pipec.folder / name).mkdir(parents=True)
    for name in ("z.pipe", "a/b/c.pipe", "a/notes.txt", ".hidden/d.pipe"):
        pipec.write(UGLY, name)
    pipec.write(NEAT, "neat.pipe")
    (pipec.folder / "a/loop").symlink_to("..")
    before = contents(pipec.folder)
    assert pipec("fmt", "--check", ".", status=1).stdout == "./a/b/c.pipe\n./z.pipe\n"
    assert contents(pipec.folder) == before
    assert pipec("fmt", ".").stdout == ""
    assert contents(pipec.folder) == before | {"z.pipe": NEAT, "a/b/c.pipe": NEAT}


def test_a_file_with_syntax_errors_is_untouched_and_the_others_are_formatted(pipec):
    broken = "const  A = )\nconst  B = 'b'\n"
    names = [pipec.write(broken, "a.pipe"), pipec.write('import  "absent"\nconst B=C', "b.pipe")]
    errors = re.findall(r"(.*): error", pipec.error("fmt", *names, status=1))
    assert errors == ["a.pipe:1:12", "a.pipe:2:12"]
    assert contents(pipec.folder) == {"a.pipe": broken, "b.pipe": 'import "absent"\nconst B = C\n'}


def test_a_file_keeps_its_mode_and_links_and_is_written_only_if_it_changes(pipec):
    path = pipec.folder / pipec.write(UGLY)
    path.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(path, 1234, 5678)
    before = path.stat()
    (pipec.folder / "link").symlink_to(path.name)
    pipec("fmt", "link")
    after = path.stat()
    assert (path.read_text(), (pipec.folder / "link").is_symlink()) == (NEAT, True)
    assert (after.st_mode, after.st_uid, after.st_gid) == (0o100640, before.st_uid, before.st_gid)
    pipec("fmt", path)
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (after.st_ino, after.st_mtime_ns)


def test_a_write_that_fails_loses_nothing(pipec):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    result = pipec("fmt", pipec.write(UGLY * 50), preexec_fn=limit, status=1)
    assert "cannot write 'program.pipe': File too large" in result.stderr
    assert os.listdir(pipec.folder) == ["program.pipe"]
    assert contents(pipec.folder) == {"program.pipe": UGLY * 50}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "FILE is required"),
        (["program.pipe", "absent.pipe"], "cannot read 'absent.pipe': No such file"),
        (["program.pipe", "-"], "cannot be combined with files"),
        (["program.pipe", "/dev/null"], "neither a file nor a folder"),
        (["program.pipe", "--source-name", "a"], "is for the standard input"),
        (["program.pipe", "--chek"], "--check"),
    ],
)
def test_a_wrong_call_changes_nothing(pipec, arguments, message):
    pipec.write(UGLY)
    assert message in pipec.error("fmt", *arguments, status=2)
    assert contents(pipec.folder) == {"program.pipe": UGLY}


LARGE = {
    "list": lambda: "const A = [" + "1234," * 200_000 + "]",
    "statements": lambda: "fn f(x) {" + "x;" * 200_000 + "}",
    "chain": lambda: "const A = x" + ".map(x => x + 1)" * 999,
    "sums": lambda: "const A = " + "(" * 90 + "x" + ("+x" * 1999 + ")") * 90,
    "calls": lambda: "const A = " + "f(x, " * 190 + "x" + ")" * 190,
}


@pytest.mark.parametrize("case", LARGE)
def test_a_large_program(pipec, case):
    program = pipec.write(LARGE[case]())
    run_bounded(pipec, "fmt", program)
    run_bounded(pipec, "fmt", "--check", program)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "#" * 5_000_000, "1:1: error: the file is larger than"),
        (lambda: "const A = " + "(" * 100_000, "nested more than 200 levels"),
        (lambda: "fn f() {" + "{" * 90 + "x\n" * 400_000 + "}" * 91, "its indentation would take"),
        (lambda: f"const A=1\n#{'a' * (2**22 - 12)}\n", "once formatted, the file is larger"),
    ],
    ids=["size", "nesting", "indentation", "growth"],
)
def test_a_program_past_a_limit_is_untouched(pipec, make, message):
    text = make()
    assert message in run_bounded(pipec, "fmt", pipec.write(text), status=1).stderr
    assert (pipec.folder / "program.pipe").read_text() == text
