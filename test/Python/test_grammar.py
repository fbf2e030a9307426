"""The TextMate grammar, as run by babi's engine on Oniguruma."""

import itertools
import json
import re
import subprocess
from pathlib import Path

import pytest
from babi.highlight import Grammars, highlight_line

ROOT = Path(__file__).resolve().parents[2]
EXTENSION = ROOT / "editors" / "vscode"
MANIFEST = json.loads((EXTENSION / "package.json").read_text())["contributes"]
GRAMMAR = EXTENSION / MANIFEST["grammars"][0]["path"]
ENGINE = Grammars(str(GRAMMAR.parent)).compiler_for_file("train.pipe", "")


def colour(text):
    """Each stretch that is not blank, with its innermost scope."""
    state, stretches = ENGINE.root_state, []
    for number, line in enumerate(text.splitlines()):
        state, regions = highlight_line(ENGINE, state, line + "\n", first_line=number == 0)
        for scope, parts in itertools.groupby(regions, lambda region: region.scope[-1]):
            if stretch := "".join(line[part.start : part.end] for part in parts).strip():
                stretches.append((stretch, scope.removesuffix(".pipe")))
        assert state == ENGINE.root_state, "no token spans lines"
    return stretches


@pytest.fixture(scope="module")
def command(build_folder):
    def run(*arguments, **options):
        pipec = build_folder / "bin" / "pipec"
        return subprocess.run([pipec, *arguments], capture_output=True, text=True, **options)

    return run


@pytest.mark.parametrize(
    ("kind", "rules", "template", "scopes"),
    [
        ("keyword", "control storage logic boolean", "{}", ("keyword.", "storage.", "constant.")),
        ("type", "type", "{}", "support.type"),
        ("function", "function", "{}(x)", "support.function.builtin"),
        ("method", "method", "x.{}(x)", "support.function.method"),
    ],
)
def test_the_words_are_the_compilers(command, kind, rules, template, scopes):
    words = re.findall(rf"^{kind} (\w+)$", command("completion", "words").stdout, re.MULTILINE)
    repository = json.loads(GRAMMAR.read_text())["repository"]
    listed = [re.search(r"\(([\w|]+)\)", repository[rule]["match"])[1] for rule in rules.split()]
    assert sorted("|".join(listed).split("|")) == sorted(words)
    for word in words:
        assert dict(colour(template.format(word)))[word].startswith(scopes), word


@pytest.mark.parametrize(
    ("line", "stretch", "scope"),
    [
        ('let a = "x # y" # "z"', '"x # y"', "string.quoted.double"),
        ('let a = "x # y" # "z"', '"z"', "comment.line.number-sign"),
        (r'"a\"b" + c', "c", "variable.other"),
        (r'"a\x41"', r"\x41", "constant.character.escape"),
        (r'"a\q"', r"\q", "invalid.illegal.escape"),
        ('"open\nlet a', "let", "storage.type"),
        ("pipeline train(root: string) {", "train", "entity.name.function"),
        ("fn crop(x) {", "crop", "entity.name.function"),
        ("extern source rows() -> i64", "source", "storage.type"),
        ("extern source rows() -> i64", "rows", "entity.name.function"),
        ("extern pure fn f()", "f", "entity.name.function"),
        ("let source = pure", "source", "variable.other"),
        ("const MEAN = 1", "MEAN", "variable.other.constant"),
        ("let crop = 1", "crop", "variable.other"),
        ("my_crop(x)", "my_crop", "entity.name.function.call"),
        ("  .batch(2)", "batch", "support.function.method"),
        ("r.batch", "batch", "variable.other.member"),
        ("r.in", "in", "variable.other.member"),
        ("{in: 1}", "in", "variable.other.member"),
        ("t.0.1", "1", "variable.other.member"),
        ("for i in 0..len(x) {", "0", "constant.numeric"),
        ("for i in 0..len(x) {", "..", "keyword.operator"),
        ("for i in 0..len(x) {", "len", "support.function.builtin"),
        ("for i in a..5 {", "5", "constant.numeric"),
        ("x1 + 1", "x1", "variable.other"),
        ("u8[?, 3]", "?", "constant.language.unknown"),
        ("a //= 2", "//=", "keyword.operator"),
        *((f"a + {n}", n, "constant.numeric") for n in ("0xfF", "0b10", "1_000", ".5", "1.5e-3")),
    ],
)
def test_a_token(line, stretch, scope):
    assert (stretch, scope) in colour(line)


def test_only_punctuation_is_left_without_a_scope():
    programs = [*(ROOT / "std").glob("*.pipe"), *(ROOT / "examples").rglob("*.pipe")]
    stretches = [stretch for path in programs for stretch in colour(path.read_text())]
    assert len(stretches) > 5000
    assert set("".join(text for text, scope in stretches if scope == "source")) <= set("()[]{},:; ")


def test_the_problem_matcher_reads_an_error(command):
    errors = command("check", "-", input="const A = B\n").stderr
    found = re.match(MANIFEST["problemMatchers"][0]["pattern"]["regexp"], errors, re.MULTILINE)
    assert found.groups()[:4] == ("<stdin>", "1", "11", "error")
    assert json.loads((EXTENSION / MANIFEST["languages"][0]["configuration"]).read_text())
