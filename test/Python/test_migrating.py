"""The programs and the snippets for pipec in docs/migrating.md."""

import re
from pathlib import Path

import numpy as np
import pipec
import pytest

PAGE = (Path(__file__).resolve().parents[2] / "docs" / "migrating.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


def block(language, containing):
    (found,) = [text for text in blocks(language) if containing in text]
    return found


def test_the_programs_compile():
    assert len([pipec.build(source=program, opt_level=0) for program in blocks("pipe")]) == 4


def test_the_swap_takes_five_lines(tmp_path, photos, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    Path("photos").symlink_to(photos)
    Path("train.pipe").write_text(block("pipe", "image_folder"))
    swap, shapes = block("python", "import pipec"), []
    exec(swap, {"step": lambda images, labels: shapes.append((images.shape, labels.shape))})
    assert len(swap.splitlines()) == 5
    assert shapes == [((12, 3, 224, 224), (12,))] * 90


def test_a_dataset_serves_as_a_source(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    Path("train.pipe").write_text(block("pipe", "extern source"))
    names = {"pipec": pipec, "dataset": [(np.ones(size, np.float32), size) for size in range(40)]}
    exec(block("python", "externs="), names)
    assert len(names["loader"]) == 2
    for values, sizes in names["loader"]:
        assert values.sum(dim=1).tolist() == sizes.tolist()
