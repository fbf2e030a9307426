"""Lists what compiled programs rely on: the C headers' declarations, and the library's symbols.

Run as a script, it adds what is new to test/C/interface.txt. It never removes a line.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
RECORD = ROOT / "test" / "C" / "interface.txt"
CLANG = "clang-22"
INCLUDES = "#include <pipec/Abi.h>\n#include <pipec/pipec.h>\n"

Node = dict[str, Any]


def output_of(*command: str | Path, source: str = "") -> str:
    return subprocess.run(
        command, input=source, stdout=subprocess.PIPE, text=True, check=True, timeout=120
    ).stdout


def clang(include: Path, source: str, *options: str | Path) -> str:
    return output_of(CLANG, "-std=c99", f"-I{include}", *options, "-xc", "-", source=source)


def children(node: Node, kind: str) -> list[Node]:
    return [child for child in node.get("inner", []) if child.get("kind") == kind]


def facts_of(node: Node) -> Iterator[tuple[str, str | None]]:
    """Each is a line, and the C expression for the number that ends it, if one does."""
    name, spelling = node.get("name", ""), node.get("type", {}).get("qualType")
    for constant in children(node, "EnumConstantDecl"):
        yield f"constant {constant['name']} =", constant["name"]
    if not name.lower().startswith("pipec"):
        return
    if node["kind"] == "FunctionDecl":
        yield f"function {name}: {spelling}", None
    elif node["kind"] == "TypedefDecl":
        yield f"typedef {name}: {spelling}", None
    elif node["kind"] == "EnumDecl":
        yield f"enum {name}: size", f"sizeof(enum {name})"
    elif node.get("completeDefinition"):
        yield f"struct {name}: size", f"sizeof(struct {name})"
        for member in children(node, "FieldDecl"):
            line = f"struct {name}.{member['name']}: {member['type']['qualType']} at"
            yield line, f"__builtin_offsetof(struct {name}, {member['name']})"


def declarations(include: Path) -> set[str]:
    tree = json.loads(clang(include, INCLUDES, "-fsyntax-only", "-Xclang", "-ast-dump=json"))
    statements = "".join(
        f'printf("{line} %lld\\n", (long long){number});' if number else f'puts("{line}");'
        for node in tree["inner"]
        for line, number in facts_of(node)
    )
    with tempfile.TemporaryDirectory() as folder:
        printer = Path(folder, "printer")
        source = f"{INCLUDES}#include <stdio.h>\nint main(void) {{ {statements} }}"
        clang(include, source, "-o", printer)
        return set(output_of(printer).splitlines())


def macros(include: Path) -> set[str]:
    """Those that stand for a value."""
    pairs = re.findall(r"^#define (PIPEC_\w+) (.+)", clang(include, INCLUDES, "-E", "-dM"), re.M)
    return {f"macro {name} = {value}" for name, value in pairs}


def exports(library: Path) -> list[tuple[str, str]]:
    """The kind, as nm gives it, and the name with its version, of each symbol."""
    listing = output_of("nm", "--dynamic", "--defined-only", "--demangle", library)
    return [pair for pair in re.findall(r"^\w+ (\w) (.+)", listing, re.M) if pair[0] != "A"]


def symbols(library: Path) -> set[str]:
    """Which inline functions a library holds is up to its compiler, so they are left out."""
    soname = re.findall(r"soname: \[(.+)\]", output_of("readelf", "--dynamic", library))
    names = (name for kind, name in exports(library) if kind != "W")
    return {f"soname {name}" for name in soname} | {f"symbol {shorten(name)}" for name in names}


def shorten(symbol: str) -> str:
    """Drops the version of a C++ symbol, which is that of the release."""
    string = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
    return re.sub(r"@@PIPEC_CXX_.*", "", symbol).replace(string, "std::string")


def current(build: Path) -> set[str]:
    include = ROOT / "include"
    return declarations(include) | macros(include) | symbols(build / "lib" / "libpipec_rt.so")


def recorded() -> set[str]:
    return set(RECORD.read_text().splitlines())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    lines = recorded() | current(parser.parse_args().build)
    RECORD.write_text("".join(f"{line}\n" for line in sorted(lines)))
