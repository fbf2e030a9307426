"""The source jsonl."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest

SCHEMA = '{id: i64, text: string = "none", box: {size: f32[?]}}'
ROWS = [
    {"id": 1, "text": "é\u2029\n", "box": {"size": [0.5, 2]}},
    {"id": 2, "text": "none", "box": {"size": []}},
]
CLEAN = (
    '{"id": 1, "text": "é\u2029\\n", "box": {"size": [0.5, 2]}}\n'
    '{"box": {"size": []}, "other": [{}], "text": null, "id": 2}\n'
)


def program(pipec, text, then=""):
    (pipec.folder / "t.jsonl").write_bytes(text.encode() if isinstance(text, str) else text)
    return pipec.main(f'jsonl("t.jsonl", {SCHEMA}){then}')


SAVED = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n \t\r\n\n"),
    "utf-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("name", SAVED)
def test_reads_as_the_clean_file(pipec, name):
    assert pipec.outputs(program(pipec, SAVED[name])) == ROWS


@pytest.mark.parametrize(
    "text, cause",
    [
        (json.dumps(ROWS), "is one JSON array"),
        (json.dumps(ROWS, indent=2), "is one JSON array"),
        ("\n".join(json.dumps(row, indent=2) for row in ROWS), "is pretty-printed JSON"),
        ('{"id": 1,\n "text": "a"}\n', "is pretty-printed JSON"),
    ],
)
def test_other_json_is_named_and_never_skipped(pipec, text, cause):
    name = program(pipec, text, ".ignore_errors()")
    assert f"'t.jsonl' {cause}" in pipec.error("run", name, status=1)


@pytest.mark.parametrize(
    "line, cause",
    [
        ('{"id": 3, "box": {"si', "is not valid JSON"),
        ("[3]", "must be an object"),
        ('{"box": {"size": []}}', "'id' is absent"),
        ('{"id": 3.5, "box": {"size": []}}', "3.5 stands where an integer belongs"),
    ],
)
def test_a_bad_line_is_named_or_skipped(pipec, line, cause):
    text = f"\n{line}\n{CLEAN}"
    message = pipec.error("run", program(pipec, text), status=1)
    assert "line 2 of 't.jsonl': " in message and cause in message
    name = program(pipec, text, ".ignore_errors()")
    assert pipec.outputs_at_both_levels(name) == ROWS
    assert pipec.report(name)["skipped"] == 1


def test_unused_fields_are_not_converted(pipec):
    name = program(pipec, '{"id": 5, "text": 0}\n', ".map(row => row.id)")
    assert pipec.outputs(name) == [5]


def test_reads_what_pandas_writes_however_it_is_run(pipec):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "n": np.where(random.random(20000) < 0.1, np.nan, np.arange(20000)),
            "text": random.choice(["a/b", '"\n', "\U0001f600" * 30], 20000),
            "ids": [list(range(n % 5)) for n in range(20000)],
        }
    )
    for path in ("t.jsonl", "t.jsonl.gz"):
        frame.to_json(pipec.folder / path, orient="records", lines=True)
    source = "jsonl(path, {n: i64 = -1, text: string, ids: i64[?]})"
    rows = pipec.outputs(pipec.main(source, "path: string"), "-p", "path=t.jsonl")
    assert rows == frame.fillna(-1).to_dict("records")
    name = pipec.main(source + ".shuffle()", "path: string")
    runs = [("t.jsonl", 1), ("t.jsonl", 7), ("t.jsonl.gz", 2)]
    assert len({pipec.digest(name, "-p", f"path={p}", "--threads", n) for p, n in runs}) == 1
