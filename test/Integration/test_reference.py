"""docs/reference is what the .td files say, and docs/extending.md names what is in the tree."""

import re
import subprocess

import pytest
from harness import BUILD, ROOT, TIMEOUT_SECONDS
from support import generate_reference as reference

DIALECTS = ["pipe.md", "kernel.md", "calculus.md"]


@pytest.fixture(scope="module")
def pages():
    return reference.generate(BUILD)


def sections(page):
    """What is said of each op or pass below its summary, without the generated parts."""
    found = re.findall(
        r"^### `(.+?)`\n\n_[^\n]+_\n(.*?)(?=^#|^Traits:|^Interfaces:|\Z)", page, re.M | re.S
    )
    assert len(found) == page.count("\n### `") > 0
    return {name: re.sub(r"Syntax:\s+```.*?```", "", text, flags=re.S) for name, text in found}


def prose(text):
    return re.sub(r"```.*?```", "", text, flags=re.S).split()


def test_no_page_is_stale(pages):
    written = {path.name: path.read_text() for path in reference.REFERENCE.iterdir()}
    index = written.pop("README.md")
    stale = [name for name in pages | written if pages.get(name) != written.get(name)]
    assert stale == [], "run tools/support/generate_reference.py"
    assert [name for name in pages if f"]({name})" not in index] == []


@pytest.mark.parametrize("page", [*DIALECTS, "passes.md"])
def test_each_has_a_description(pages, page):
    assert [name for name, text in sections(pages[page]).items() if len(prose(text)) < 4] == []


def test_each_pass_of_pipe_opt_is_there(pages):
    options = subprocess.check_output([BUILD / "bin/pipe-opt", "--help"], text=True)
    own = set(
        re.findall(r"^ {6}--((?:pipe|kernel|calculus|device|convert-kernel)-\S+)", options, re.M)
    )
    assert own - {"pipe-optimize", "pipe-lower", "pipe-compile"} == set(
        sections(pages["passes.md"])
    )


@pytest.mark.parametrize("page", DIALECTS)
def test_each_op_has_an_example_that_parses(pages, page):
    """An example uses values that it does not define, which the parser complains of last."""
    examples = []
    for name, text in sections(pages[page]).items():
        own = [code for code in re.findall(r"```mlir\n(.*?)```", text, re.S) if name in code]
        assert own, f"{name} has no example"
        examples += own
    result = subprocess.run(
        [BUILD / "bin/pipe-opt", "--split-input-file"],
        input="// -----\n".join(examples),
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert result.returncode in (0, 1)
    assert set(re.findall(r"error: (.*)", result.stderr)) <= {"use of undeclared SSA value name"}


def test_the_guide_to_extending_names_what_exists():
    guide = (ROOT / "docs/extending.md").read_text()
    paths = re.findall(r"`((?:include|lib|test|tools)/[\w/.]+)`", guide)
    assert len(paths) > 20
    assert [path for path in paths if not (ROOT / path).exists()] == []
    places = re.findall(r"`(\w+)` (?:in|of) `((?:include|lib|tools)/[\w/]+\.\w+)`", guide)
    assert len(places) > 5
    assert [name for name, path in places if name not in (ROOT / path).read_text()] == []
