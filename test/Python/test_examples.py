"""The examples in examples/python, on small data. test_torchrun.py has the one for DDP."""

import ast
import importlib
import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples" / "python")
    monkeypatch.syspath_prepend(ROOT / "bench")

    def load(name, *needs):
        for package in needs:
            pytest.importorskip(package)
        return importlib.import_module(name)

    return load


def losses(capsys):
    return [float(loss) for loss in re.findall(r"loss (\S+)", capsys.readouterr().out)]


@pytest.mark.filterwarnings("ignore:torch.distributed is disabled")
def test_the_classifier_learns_and_resumes(example, photos, tmp_path, capsys):
    classifier = example("classifier", "torch")
    flags = ["--epochs=30", "--batch-size=4", "--save-every=10"]
    options = classifier.parse_options([str(photos), str(tmp_path), *flags])
    classifier.train(options)
    unbroken, weights = losses(capsys), classifier.torch.load(tmp_path / "weights.pt")
    assert len(unbroken) == 9

    # The newest whole checkpoint is then that of step 70, in the middle of an epoch.
    shutil.rmtree(tmp_path / "step-000000090")
    (tmp_path / "step-000000080" / ".metadata").unlink()
    classifier.train(options)
    assert losses(capsys) == unbroken[7:]
    resumed = classifier.torch.load(tmp_path / "weights.pt")
    classifier.torch.testing.assert_close(resumed, weights, rtol=0, atol=0)
    assert not resumed["0.weight"].equal(classifier.make_model(3).state_dict()["0.weight"])


def test_the_click_model_learns(example, tmp_path, capsys):
    clicks = example("clicks", "jax")
    example("click_log").write_click_log(tmp_path / "log", records=1100)
    clicks.main([str(tmp_path / "log"), "--batch-size=256"])
    first, second, third = losses(capsys)
    assert first > second > third


def test_tokens_are_mixed_and_packed(example, tmp_path, capsys):
    tokens = example("tokens", "pyarrow", "tokenizers")
    import pyarrow.parquet
    import tokenizers

    # A document is one word, as often as its number says.
    words = [f"{corpus}{number}" for corpus in ("web", "book") for number in range(1, 7)]
    for corpus in ("web", "book"):
        for shard, numbers in enumerate([(1, 2, 3), (4, 5, 6)]):
            texts = [None, *(" ".join([f"{corpus}{number}"] * number) for number in numbers)]
            path = tmp_path / f"{corpus}-{shard}.parquet"
            pyarrow.parquet.write_table(pyarrow.table({"text": texts}), path)
    vocabulary = {word: index for index, word in enumerate(["?", "END", *words])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, unk_token="?"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))

    corpora = [f"{tmp_path}/web-*", f"{tmp_path}/book-*", "--weights", "0.8", "0.2"]
    flags = ["--separator=END", "--length=200", "--batch-size=4", "--steps=5"]
    tokens.main([*corpora, f"--tokenizer={tmp_path}/tokenizer.json", *flags])
    sequences = [ast.literal_eval(line) for line in capsys.readouterr().out.splitlines()]
    assert [len(sequence.split()) for sequence in sequences] == [200] * 20

    whole = [text.split() for sequence in sequences for text in sequence.split("END")[1:-1]]
    assert all(document == [document[0]] * int(document[0][-1]) for document in whole)
    assert {document[0] for document in whole} == set(words)
    assert 0.75 < sum(document[0].startswith("web") for document in whole) / len(whole) < 0.85
