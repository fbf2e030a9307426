"""Every program and command of the README and of docs/, and every link between them."""

import re
import shutil

import pytest
from manual import FENCE, ROOT, Reader, read_blocks

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def reader(tmp_path, build_folder, photos):
    shutil.copytree(photos, tmp_path / "photos")
    (program,) = (block.text for block in read_blocks(PAGES[0]) if "pipeline train(" in block.text)
    (tmp_path / "train.pipe").write_text(program)
    return Reader(tmp_path, build_folder)


def name_of(page):
    return page.name


@pytest.mark.parametrize("page", [page for page in PAGES if read_blocks(page)], ids=name_of)
def test_a_page(reader, page, monkeypatch):
    # A loader goes on reading relative paths between the blocks.
    monkeypatch.chdir(reader.folder)
    for block in read_blocks(page):
        reader.follow(block)
    if reader.lacks:
        pytest.skip(f"the blocks that need {', '.join(sorted(reader.lacks))} were left out")


def prose(page):
    return FENCE.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_each_link_leads_somewhere():
    links = [
        (page, *link)
        for page in PAGES
        for link in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", re.sub("`.*?`", "", prose(page)))
    ]
    assert len(links) > 100
    broken = [
        f"{page.name}: {path}#{anchor}"
        for page, path, anchor in links
        if not (target := page.parent / path if path else page).exists()
        or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


WRONG_PAGES = {
    "unknown name 'B'": "```pipe\nconst A = B\n```",
    "is not used": "```pipe\nfn f(x) { 1 }\n```",
    "pipec fmt makes it": "```pipe\nconst A=1\n```",
    "no error and no warning": "<!-- test: fails -->\n```pipe\nconst A = 1\n```",
    "no method 'tak'": "<!-- test: within fn f() { @ } -->\n```pipe\nrange(1).tak(1)\n```",
    "ended with status 2": "- A list\n\n  ```sh\n  pipec run absent.pipe\n  true\n  ```",
    "prints:\nb": "```console\n$ echo a\na\n$ echo b\nc...\n```",
    "prints:\na\nb": "```console\n$ echo a; echo b\na...\n```",
    "ended with status 1": "<!-- test: varies -->\n```console\n$ false\n```",
    "no command fails": "<!-- test: fails -->\n```console\n$ true\n```",
    "name 'loader' is not defined": "```python\nlen(loader)\n```",
    "Lodaer": '```cpp\n#include "pipec/Runtime.h"\npipec::Lodaer *loader;\n```',
    "lacks this line": "<!-- test: excerpt pyproject.toml -->\n```toml\n[absent]\n```",
    "nothing runs a block of ''": "```\npipec run\n```",
    "lacks its argument": "<!-- test: skip -->\n```sh\nfalse\n```",
    "before no block": "<!-- test: varies -->\nProse.\n```sh\ntrue\n```",
    "there is no": "<!-- test: run by test/Python/test_load.py::test_absent -->\n```sh\ntrue\n```",
}


@pytest.mark.parametrize("complaint", WRONG_PAGES)
def test_a_wrong_page_is_noticed(reader, tmp_path, complaint):
    (tmp_path / "page.md").write_text(WRONG_PAGES[complaint] + "\n")
    with pytest.raises((AssertionError, NameError), match=re.escape(complaint)):
        for block in read_blocks(tmp_path / "page.md"):
            reader.follow(block)
