"""Packs token sequences from a weighted mix of Parquet corpora. It needs tokenizers 1.0 or later.

python tokens.py 'web/*.parquet' 'books/*.parquet' --weights 0.7 0.3
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pipec
import pyarrow.parquet
from numpy.typing import NDArray
from tokenizers import CompiledTokenizer, Tokenizer


def documents(path: bytes) -> Iterator[str]:
    """Several of these run at once, each on a thread of the loader."""
    with pyarrow.parquet.ParquetFile(path.decode()) as file:
        for rows in file.iter_batches(batch_size=256, columns=["text"]):
            yield from rows["text"].drop_null().to_pylist()


def open_tokenizer(name: str) -> CompiledTokenizer:
    """A compiled tokenizer never changes, so it can serve an `extern pure fn`."""
    is_file = name.endswith(".json")
    return (Tokenizer.from_file(name) if is_file else Tokenizer.from_pretrained(name)).compile()


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Prints packed token sequences as text.")
    parser.add_argument("corpora", nargs="+", help="globs of Parquet files with a column 'text'")
    parser.add_argument("--weights", nargs="+", type=float, help="by default equal")
    parser.add_argument("--tokenizer", default="openai-community/gpt2", help="or a tokenizer.json")
    parser.add_argument("--separator", default="<|endoftext|>", help="the token after a document")
    parser.add_argument("--length", type=int, default=128)
    parser.add_argument("--batch-size", type=int, default=4)
    parser.add_argument("--steps", type=int, default=2)
    options = parser.parse_args(arguments)

    tokenizer = open_tokenizer(options.tokenizer)
    separator = tokenizer.token_to_id(options.separator)
    if separator is None:
        parser.error(f"the tokenizer has no token {options.separator!r}")

    def tokenize(text: bytes) -> NDArray[np.int32]:
        return np.array([*tokenizer.encode(text.decode()).ids, separator], np.int32)

    loader = pipec.load(
        Path(__file__).with_name("tokens.pipe"),
        params={
            "corpora": options.corpora,
            "weights": options.weights or [1.0] * len(options.corpora),
            "length": options.length,
            "batch_size": options.batch_size,
            "steps": options.steps,
        },
        externs={"documents": documents, "tokenize": tokenize},
    )
    for batch in loader:
        for sequence in batch["input"]:
            print(repr(tokenizer.decode(sequence.tolist(), skip_special_tokens=False)))


if __name__ == "__main__":
    main()
