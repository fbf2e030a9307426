"""Reads the fenced blocks of a page, and runs them. docs/testing.md has the conventions."""

import contextlib
import importlib.util
import os
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TIMEOUT_SECONDS = 240

FENCE = re.compile(
    r"(?P<directives>(?:^ *<!-- test:(?:(?!-->).)*-->\s*\n)*)"
    r"^(?P<indent> *)(?P<ticks>`{3,})(?P<language>[^\n]*)\n(?P<text>.*?)^(?P=indent)(?P=ticks)$",
    re.DOTALL | re.MULTILINE,
)
DIRECTIVE = re.compile(
    r"(varies|fails|by line)|(save|within|before|after|excerpt|run by|skip, because)\s(.+)",
    re.DOTALL,
)
NOT_CODE = {"text", "json"}
FRAMEWORKS = ("torch", "jax", "ray", "tensorflow")


@dataclass
class Block:
    place: str
    language: str
    text: str
    directives: dict[str, str]


def read_blocks(page):
    source, blocks = page.read_text(), []
    for found in FENCE.finditer(source):
        line = source.count("\n", 0, found.start("ticks")) + 1
        place, directives = f"{page.name}:{line}", {}
        for text in re.findall(r"<!-- test: *(.*?)\s*-->", found["directives"], re.DOTALL):
            directive = DIRECTIVE.fullmatch(text)
            assert directive, f"{place}: '{text}' is no directive, or lacks its argument"
            directives[directive[1] or directive[2]] = directive[3] or ""
        blocks.append(Block(place, found["language"], textwrap.dedent(found["text"]), directives))
    stray = re.findall(r"^ *<!-- *test\b", FENCE.sub("", source), re.MULTILINE)
    assert not stray, f"{page.name}: a directive stands before no block"
    return blocks


def put_within(template, text):
    """An @ on a line of its own passes its indentation on."""
    if alone := re.search(r"^( *)@$", template, re.MULTILINE):
        return template.replace(alone[0], textwrap.indent(text, alone[1]).rstrip()) + "\n"
    assert template.count("@") == 1, "'within' needs one @"
    return template.replace("@", f"\n{text}") + "\n"


def matches(shown, actual):
    """`...` stands for any lines where it is alone, and otherwise for any part of its line."""
    pattern = "".join(
        r"(?:.*\n)*?"
        if line.strip() == "..."
        else ".*".join(map(re.escape, line.rstrip().split("..."))) + r" *\n"
        for line in shown.splitlines()
    )
    return re.fullmatch(pattern + r"\s*", actual if actual.endswith("\n") else actual + "\n")


class Reader:
    """Follows a page in one folder, as its reader would."""

    def __init__(self, folder, build):
        self.folder = folder
        for name in ("examples", "include", "std"):
            (folder / name).symlink_to(ROOT / name)
        (folder / "build").symlink_to(build)
        path = os.pathsep.join([str(build / "bin"), os.path.dirname(sys.executable), os.defpath])
        self.environment = os.environ | {"PATH": path, "PIPEC": str(folder), "HOME": str(folder)}
        self.names = {"__name__": "manual", "step": lambda *arguments: None}
        self.lacks = set()
        self.has_failed = False

    def follow(self, block):
        try:
            self.dispatch(block)
        except Exception as error:
            error.add_note(f"in the block at {block.place}")
            raise

    def dispatch(self, block):
        directives = block.directives
        if "skip, because" in directives or "run by" in directives:
            return self.check_unrun(block)
        if lacking := self.find_lacking_frameworks(block):
            return self.lacks.update(lacking)
        if "before" in directives:
            self.shell(directives["before"])
        if "excerpt" in directives:
            self.check_excerpt(block)
        for part in block.text.splitlines(True) if "by line" in directives else [block.text]:
            text = put_within(directives["within"], part) if "within" in directives else part
            if "save" in directives:
                (self.folder / directives["save"]).write_text(text)
            if "excerpt" not in directives:
                self.run(block, text)
        if "after" in directives:
            self.shell(directives["after"])

    def run(self, block, text):
        language, directives = block.language, block.directives
        if language == "pipe":
            self.check_program(text, "fails" in directives, is_whole="within" not in directives)
        elif language == "sh":
            self.shell(text, fails="fails" in directives)
        elif language == "console":
            self.replay(text, "fails" in directives, "varies" in directives)
        elif "save" in directives or language in NOT_CODE:
            pass
        elif language == "python":
            with contextlib.chdir(self.folder):
                exec(compile(text, block.place, "exec"), self.names)
        elif language in ("c", "cpp"):
            compiler = "cc -xc" if language == "c" else "c++ -std=c++20 -xc++"
            self.shell(f"{compiler} -Iinclude -fsyntax-only -pedantic-errors -", text)
        else:
            raise AssertionError(f"nothing runs a block of '{language}'; see docs/testing.md")

    def shell(self, script, text="", fails=False):
        """What it writes, to stdout and stderr together. `fails` is None for either status."""
        result = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", script],
            input=text,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            cwd=self.folder,
            env=self.environment,
            timeout=TIMEOUT_SECONDS,
        )
        self.has_failed = result.returncode != 0
        assert fails in (None, self.has_failed), (
            f"{script}\nended with status {result.returncode}:\n{result.stdout}"
        )
        return result.stdout

    def check_program(self, text, fails, is_whole):
        messages = self.shell("pipec check - >/dev/null", text, fails=None)
        assert bool(messages) == fails, messages or "the program has no error and no warning"
        assert fails or not self.has_failed
        if is_whole and not fails:
            formatted = self.shell("pipec fmt -", text)
            assert formatted == text, f"pipec fmt makes it:\n{formatted}"

    def replay(self, session, fails, varies):
        first, *steps = re.split(r"^\$ ((?:.*\\\n)*.*)\n", session, flags=re.MULTILINE)
        assert steps and not first, "a session starts with '$ '"
        failures = 0
        for command, shown in zip(steps[::2], steps[1::2], strict=True):
            actual = self.shell(command, fails=None if fails else False)
            failures += self.has_failed
            assert varies or matches(shown, actual), f"{command}\nprints:\n{actual}"
        assert bool(failures) == fails, "no command fails"

    def check_excerpt(self, block):
        """Its lines stand in the file, in this order. Indentation does not count."""
        path = block.directives["excerpt"]
        rest = (line.strip() for line in (ROOT / path).read_text().splitlines())
        for line in filter(None, map(str.strip, block.text.splitlines())):
            assert line.endswith("...") or line in rest, f"{path} lacks this line here: {line}"

    def check_unrun(self, block):
        for test in block.directives.get("run by", "").split():
            path, _, name = test.partition("::")
            assert f"def {name or 'test_'}" in (ROOT / path).read_text(), f"there is no {test}"
        if block.language == "sh":
            self.shell("bash -n", block.text)
        elif block.language == "python":
            compile(block.text, block.place, "exec")

    def find_lacking_frameworks(self, block):
        if block.language not in ("python", "sh", "console"):
            return []
        text = "\n".join([block.text, *block.directives.values()])
        used = (name for name in FRAMEWORKS if re.search(rf"\b{name}(run)?\b", text))
        # A later block of Python may need the names of one that was left out.
        earlier = self.lacks if block.language == "python" else []
        return [*earlier, *(name for name in used if not importlib.util.find_spec(name))]
