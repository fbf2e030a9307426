"""Runs the compiler in a process of its own, so that its LLVM never meets a framework's."""

import os
import re
import subprocess
from pathlib import Path
from typing import Literal

from . import _native
from ._errors import CompileError, UsageError, warn
from ._options import PathLike, Size, parse_size
from ._values import describe

COMMAND = Path(_native.__file__).parent / "bin" / "pipec"

_PIPELINE = re.compile(r"\bpipeline\s+\w+\s*\(.*\{", re.DOTALL)
_DIAGNOSTIC = re.compile(r"^(?:(\S.*?): )?(error|warning): ", re.MULTILINE)
_WRONG_CALL = 2


def build(
    program: PathLike | None = None,
    *,
    source: str | None = None,
    source_name: PathLike = "<source>",
    opt_level: Literal[0, 2] = 2,
    auto_cache: Size | None = None,
    approximate: bool = False,
    cpu: str | None = None,
) -> Path:
    """Compiles a program into the compile cache, unless it is there, and returns the artifact.

    Args:
        program: The path of a program, or its text. The path of an artifact is returned as it is.
        source: The text of a program, in place of `program`.
        source_name: What diagnostics call that text. Its imports are found beside this path.
        opt_level: 0 runs the program as written, and 2 optimises it. The output is the same.
        auto_cache: The size of a cache that the compiler may place.
        approximate: Decode a JPEG at a reduced scale where a resize follows. Changes the output.
        cpu: The level of x86-64 to compile for, such as "x86-64-v3"; by default this machine's.
    """
    if (program is None) == (source is None):
        raise UsageError("give either the path of a program, or its text as source=")
    if not isinstance(source, str | None):
        raise UsageError(f"source must be the text of a program, but is {describe(source)}")
    if opt_level not in (0, 2):
        raise UsageError(f"opt_level must be 0 or 2, but is {opt_level!r}")
    if isinstance(program, str) and _is_text(program):
        program, source = None, program

    options = [f"-O{opt_level:d}"]
    if auto_cache is not None:
        options += ["--auto-cache", str(parse_size("auto_cache", auto_cache))]
    if approximate:
        options.append("--approximate")
    if cpu is not None:
        options += ["--cpu", cpu]
    if program is None:
        return _compile(["-", f"--source-name={os.fspath(source_name)}", *options], source)

    path = os.fsdecode(program)
    if not is_artifact(path):
        return _compile([f"./{path}" if path.startswith("-") else path, *options], None)
    if options != ["-O2"]:
        raise UsageError(f"'{path}' is compiled already, so it takes no options of compiling")
    return Path(path)


def _is_text(program: str) -> bool:
    return bool("\n" in program or _PIPELINE.search(program)) and not os.path.exists(program)


def is_artifact(path: str) -> bool:
    if path.endswith(".so"):
        return True
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False  # The compiler says what is wrong.
    with open(path, "rb") as file:
        return file.read(4) == b"\x7fELF"


def _compile(arguments: list[str], source: str | None) -> Path:
    try:
        run = subprocess.run(
            [COMMAND, "build", "--to-cache", *arguments],
            input=(source or "").encode(errors="surrogateescape"),
            capture_output=True,
        )
    except OSError as error:
        raise CompileError(f"cannot run the compiler '{COMMAND}': {error.strerror}") from None
    text = run.stderr.decode(errors="backslashreplace").rstrip()
    diagnostics = list(_DIAGNOSTIC.finditer(text))
    if run.returncode == 0:
        starts = [found.start() for found in diagnostics]
        for start, end in zip(starts, [*starts[1:], len(text)], strict=False):
            warn(text[start:end].rstrip())
        return Path(os.fsdecode(run.stdout.removesuffix(b"\n")))
    if run.returncode < 0:
        text = f"the compiler was ended by signal {-run.returncode}\n{text}".rstrip()
    failure = (UsageError if run.returncode == _WRONG_CALL else CompileError)(text)
    failure.location = next((found[1] or "" for found in diagnostics if found[2] == "error"), "")
    raise failure
