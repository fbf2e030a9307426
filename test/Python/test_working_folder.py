"""Relative paths start from the folder in which the loader was made."""

import gzip

import pipec
import pytest
from PIL import Image

# Each gives numbers that tell which folder its files came from.
BODIES = {
    "references": 'files("data/*.txt").map(file => len(file.data))',
    "images": 'image_folder("images").map(s => i64(decode_image(s.data)[0, 0, 0]))',
    "streamed": 'text_lines("data/*.gz").map(line => len(line))',
    "indexed": 'text_lines("data/*.txt").shuffle().map(line => len(line))',
    "nested": 'range(3).flat_map(n => text_lines("data/*.txt")).map(line => len(line))',
    "nested listing": 'range(2).flat_map(n => list_files("data/*")).map(path => len(path))',
    "read_file": 'list_files("data/*.txt").map(path => len(read_file(path)))',
    "disk cache": 'files("data/*.txt").map(file => len(file.data)).cache("kept")',
}


def fill(folder, size, extra=()):
    (folder / "data").mkdir(parents=True)
    (folder / "images/class").mkdir(parents=True)
    for name in ("a", "b", *extra):
        (folder / f"data/{name}.txt").write_text("x" * size)
        (folder / f"data/{name}.gz").write_bytes(gzip.compress(b"x" * size))
        Image.new("L", (2, 2), size).save(folder / f"images/class/{name}.png")
    return folder


def two_epochs(loader):
    return [int(number) for _ in range(2) for number in loader]


@pytest.mark.parametrize("level", [0, 2])
@pytest.mark.parametrize("case", BODIES)
def test_a_change_of_folder_changes_nothing(tmp_path, monkeypatch, case, level):
    home, other = fill(tmp_path / "home", 3), fill(tmp_path / "other", 7, extra=["longer"])
    artifact = pipec.build(f"pipeline main() {{ {BODIES[case]} }}", opt_level=level)
    monkeypatch.chdir(home)
    with pipec.load(artifact) as loader:
        monkeypatch.chdir(other)
        moved = two_epochs(loader)
        state = loader.state_dict()
    assert not (other / "kept").exists()
    with pipec.load(artifact) as loader:
        assert two_epochs(loader) != moved
    monkeypatch.chdir(home)
    with pipec.load(artifact) as loader:
        assert two_epochs(loader) == moved
        loader.load_state_dict(state)


def test_the_length_is_counted_in_the_first_folder(tmp_path, monkeypatch):
    artifact = pipec.build('pipeline main() { text_lines("data/*.txt") }')
    monkeypatch.chdir(fill(tmp_path / "home", 3))
    with pipec.load(artifact) as loader:
        monkeypatch.chdir(fill(tmp_path / "other", 3, extra=["third"]))
        assert len(loader) == 2


def test_absolute_paths_need_no_working_folder(tmp_path, monkeypatch):
    home = fill(tmp_path / "home", 3)
    artifact = pipec.build("pipeline main(p: string) { text_lines(p).shuffle().map(l => len(l)) }")
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir(tmp_path / "gone")
    (tmp_path / "gone").rmdir()
    with pipec.load(artifact, params={"p": home / "data/*.txt"}) as loader:
        assert two_epochs(loader) == [3] * 4
