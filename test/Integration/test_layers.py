"""The runtime is one library, so no link line keeps its folders in order."""

import re
from collections import Counter

from harness import ROOT

RUNTIME = ROOT / "lib" / "Runtime"


def test_a_folder_includes_only_those_above_it_in_the_manual():
    table = (ROOT / "docs" / "runtime.md").read_text().split("## The code")[1]
    cells = re.findall(r"^\| (`.*?`) \|", table, re.MULTILINE)
    order = re.findall(r"`(\w+)`", " ".join(cells))
    assert sorted(order) == sorted(path.name for path in RUNTIME.iterdir() if path.is_dir())
    upward = [
        f"{path.relative_to(RUNTIME)} includes {included}/"
        for place, folder in enumerate(order)
        for path in (RUNTIME / folder).rglob("*.*")
        for included in re.findall(r'#include "(\w+)/', path.read_text())
        if included in order[place + 1 :]
    ]
    assert upward == []


def test_no_two_headers_define_a_class_of_one_name():
    """The linker would take one's destructor for the other's, and say nothing."""
    definition = re.compile(r"^(?:class|struct) (\w+)(?: final)? [:{]", re.MULTILINE)
    names = Counter(
        name for path in RUNTIME.rglob("*.h") for name in definition.findall(path.read_text())
    )
    assert names["Chunk"] == 1
    assert [name for name, count in names.items() if count > 1] == []
