"""The source csv: tables as people save them, and the faults in them."""

import csv
import ctypes
import gzip
import json

import numpy as np
import pandas as pd
import pytest
from harness import SHARED

DATA = SHARED / "data"
needs_data = pytest.mark.skipif(not DATA.exists(), reason="the public data is absent")

SCHEMA = "{first_name: string, age: i64, height: f32}"
CLEAN = "first_name,age,height\nZoë,31,1.5\nAl,4,0.75\n"
ROWS = [
    {"first_name": "Zoë", "age": 31, "height": 1.5},
    {"first_name": "Al", "age": 4, "height": 0.75},
]
HEADER, BODY = CLEAN.split("\n", 1)


def program(pipec, text, schema=SCHEMA, options="", then=""):
    """Writes t.csv, and a program that reads it."""
    (pipec.folder / "t.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return pipec.main(f'csv("t.csv", {schema}{options and ", "}{options}){then}')


def read(pipec, *arguments, **options):
    return pipec.outputs(program(pipec, *arguments, **options))


def fault(pipec, *arguments, **options):
    return pipec.error("run", program(pipec, *arguments, **options), status=1)


def column(pipec, cells, declaration, options="", separator=";"):
    text = f"id{separator}x\n" + "".join(f"1{separator}{cell}\n" for cell in cells)
    return [row["x"] for row in read(pipec, text, f"{{x: {declaration}}}", options)]


SAVED = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 1),
    "no last newline": CLEAN.rstrip(),
    "dos end of file": CLEAN + "\x1a",
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "runs of spaces": CLEAN.replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": f'{HEADER}\nZoë,31,"1,5"\nAl,4,"0,75"\n',
    "sep line": "sep=^\r\n" + CLEAN.replace(",", "^"),
    "title": 'Age, by "name\n,,\n' + CLEAN,
    "title that is a field's name": "Age\n\n" + CLEAN,
    "comments above": "# Exported: today\n# Rows: 2\n" + CLEAN,
    "group names above": "Person,Values,\n" + CLEAN,
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n   \n"),
    "rows of separators": CLEAN.replace("\n", '\n,,\n"","",""\n'),
    "header case and spaces": " First Name ,AGE\u00a0,Height\n" + BODY,
    "other order, other columns": "height,x,age,first_name\n1.5,,31,Zoë\n0.75,?,4,Al\n",
    "pandas index and floats": f",{HEADER}\n0,Zoë,31.0,1.5\n1,Al,4.0,0.75\n",
    "exponents": f"{HEADER}\nZoë,3.1E+01,15e-1\nAl,+4.00,.75\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing separator in header": HEADER + ",\n" + BODY,
    "all quoted": '"' + CLEAN.rstrip().replace(",", '","').replace("\n", '"\n"') + '"\n',
    "space after separators": 'age, first_name, height\n31, Zoë, 1.5\n4, "Al" , 0.75\n',
    "joined, each with a bom": f"\ufeff{HEADER}\nZoë,31,1.5\n\ufeff{HEADER}\nAl,4,0.75\n",
    "joined with cat": f"{HEADER}\nZoë,31,1.5\n{HEADER}\nAl,4,0.75\n",
}


@pytest.mark.parametrize("name", SAVED)
def test_reads_as_the_clean_file(pipec, name):
    assert read(pipec, SAVED[name]) == ROWS


# The file, what its error says, and the option that settles it.
AMBIGUOUS = {
    "short row": (
        "first_name,age,height,note\nZoë,31,1.5,x\nAl,4,0.75\n",
        "line 3 of 't.csv': the row 'Al,4,0.75' has 3 cells, but the header has 4",
        "ragged = true",
    ),
    "comment": (CLEAN + "# the end\n", "line 4 of 't.csv': the row '# the end'", 'comment = "#"'),
    "no header": (BODY, "the header has no column for 'first_name', 'age'", "header = false"),
    "totals": (
        CLEAN + "Total,35,2.25\n\n",
        "line 4 of 't.csv': the last row",
        "skip_totals = true",
    ),
    "data above": ("a,1,2\nb,1,2\nc,1,2\n" + CLEAN, "line 4 of 't.csv' has the", "skip_rows = 3"),
    "backslashes": (
        f'{HEADER},note\nZoë,31,1.5,"a \\"b\\", c"\nAl,4,0.75,\n',
        "line 2 of 't.csv': in column 'note', the quote that opens",
        'escape = "\\\\"',
    ),
    "plain quotes": (
        f'{HEADER},note\nZoë,31,1.5,"Hi" she said\nAl,4,0.75,"\n',
        "is closed before the end of the cell",
        'quote = ""',
    ),
}


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_an_error_names_the_option_that_settles_it(pipec, name):
    text, cause, option = AMBIGUOUS[name]
    message = fault(pipec, text)
    assert cause in message
    assert f"`{option}`" in message
    assert read(pipec, text, options=option) == ROWS


@pytest.mark.parametrize(
    "text, cause",
    [
        (CLEAN + "Bo,x,1\n", "line 4 of 't.csv': in column 'age', 'x' is not an integer"),
        *((f"{CLEAN}Bo,1,{x}\n", "is not a number") for x in ["-", "-.", "1.2.3", "1:5", "1/5"]),
        (CLEAN + "Bo,1.5,1\n", "'1.5' is not an integer"),
        (CLEAN + "Bo,9223372036854775808,1\n", "is out of range for i64"),
        (CLEAN + "Bo,1,1e39\n", "'1e39' is out of range for f32"),
        (CLEAN + "Bo,,1\n", "the cell is empty, and the schema gives 'age' no default"),
        (CLEAN + "Bo,1,N/A\n", "'N/A' marks a missing value"),
        (CLEAN + "Bo,1,1,5\n", "has 4 cells, but the header has 3"),
        (CLEAN + "Bo,Jr,1,\n", "has 4 cells, but the header has 3"),
        (f'{HEADER}\r\n"a\r\nb",1,1\r\n\r\nBo,x,1\r\n', "line 5 of 't.csv'"),
        (
            "Title\nfirst_name,years,height\n",
            "line 2 of 't.csv': the header has no column for 'age'",
        ),
        ("first_name,age,height,age\n", "several columns named 'age'"),
        ("first_name,Age,height,AGE\n", "has both 'Age' and 'AGE' for the field 'age'"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "the file is a workbook"),
        ((CLEAN + "Иван,1,1\n").replace("ë", "e").encode("cp1251"), "name the file's encoding"),
    ],
)
def test_faults(pipec, text, cause):
    assert cause in fault(pipec, text)


@pytest.mark.parametrize("encoding", ["cp1251", "shift_jis", "gb18030"])
def test_named_encodings(pipec, encoding):
    text = "имя,n\n Иван,1\n".encode(encoding)
    rows = read(pipec, text, '{"имя": string}', f'encoding = "{encoding}", trim = true')
    assert rows == [{"имя": "Иван"}]


def test_a_guess_is_announced_once(pipec):
    stderr = pipec("run", program(pipec, SAVED["windows-1252"]), "--epochs", 2).stderr
    assert stderr.count("is read as Windows-1252") == 1
    assert "'klingon' is unknown" in fault(pipec, CLEAN, options='encoding = "klingon"')


def test_decimal_marks_and_thousands(pipec):
    grouped = ["1.234,5", "1\u00a0234,5", "\u22121.234.567", "1,234"]
    assert column(pipec, grouped, "f64") == [1234.5, 1234.5, -1234567, 1.234]
    assert column(pipec, ['"1,234.5"', "1'234.5", "1.234"], "f64", separator=",") == [
        1234.5,
        1234.5,
        1.234,
    ]
    assert column(pipec, ["3.750", "1.234,5"], "f64") == [3750, 1234.5]
    assert column(pipec, ["(1.25)", "2.5-", "\uff11\uff0e\uff15"], "f64") == [-1.25, -2.5, 1.5]
    for cells in (["1,234"], ["1.234"], ["2,5", "1.234"], ["2.5", "2,5", "1.234"]):
        message = fault(pipec, "id;x\n" + "".join(f"1;{cell}\n" for cell in cells), "{x: f64}")
        assert (
            f"line {len(cells) + 1} of 't.csv': in column 'x', '{cells[-1]}' is ambiguous"
            in message
        )
        assert '`decimal = ","`' in message
    assert "'1.000' is ambiguous" in fault(pipec, "id,x\n1,1.000\n", "{x: i64}")
    assert column(pipec, ["1,234", "1.234"], "f64", 'decimal = ","') == [1.234, 1234]
    assert column(pipec, ["1,234", "1.234"], "f64", 'decimal = "."') == [1234, 1.234]


@pytest.mark.parametrize("dtype, name", [(np.float32, "f32"), (np.float64, "f64")])
def test_decimals_are_correctly_rounded(pipec, dtype, name):
    random = np.random.default_rng(0)
    values = random.normal(size=5000) * 10.0 ** random.integers(-6, 9, 5000)
    cells = ["-0.0", *(f"{value:.{n % 13}f}" for n, value in enumerate(values))]
    libc = ctypes.CDLL(None)
    parse = libc.strtof if name == "f32" else libc.strtod
    parse.restype = np.ctypeslib.as_ctypes_type(dtype)
    expected = np.array([parse(cell.encode(), None) for cell in cells], dtype)
    assert np.array(column(pipec, cells, name), dtype).tobytes() == expected.tobytes()


def test_missing_values(pipec):
    marks = ["", " ", '""', "NA", "n/a", "NaN", "null", "#N/A", "\\N"]
    assert column(pipec, [*marks, "2"], "f32 = -1.0") == [-1] * len(marks) + [2]
    assert column(pipec, [*marks, "2"], "u8 = 7") == [7] * len(marks) + [2]
    assert column(pipec, ["", "NA", " a "], 'string = "none"') == ["none", "NA", " a "]
    assert column(pipec, ["?", "-999", "3"], "i64 = 0", 'na = ["?", "-999"]') == [0, 0, 3]
    truths = ["True", "FALSE", "1", "0.0", "yes", ""]
    assert column(pipec, truths, "bool = true") == [True, False, True, False, True, True]


def test_lists(pipec):
    spellings = ["[1, 2]", "[ 1  2]", "(1,2,)", "{1,2}", "1 2", "1|2", "[np.int64(1), np.int64(2)]"]
    assert column(pipec, [*spellings, "[]", ""], "i64[?]") == [[1, 2]] * len(spellings) + [[], []]
    square = [[1, 2], [3, 4]]
    cells = ['"[[1. 2.]\n [3. 4.]]"', "1 2 3 4", ""]
    assert column(pipec, cells, "f32[2, 2] = 9.0") == [square, square, [[9, 9], [9, 9]]]
    words = ["a, b", "it's", 'say "\\x"', "\u00e9\n\U0001f600", ""]
    cells = ['"' + write(words).replace('"', '""') + '"' for write in (repr, ascii, json.dumps)]
    assert column(pipec, [*cells, "{New York, Rome}"], "string[?]") == [words] * 3 + [
        ["New York", "Rome"]
    ]


@pytest.mark.parametrize(
    "cell, cause",
    [
        ("[1, 2, 3]", "has the shape [3], but the field has type f32[?, 2]"),
        ("[[1, 2], [3]]", "its lists differ in length or depth"),
        ("[[1, 2], 3]", "its lists differ in length or depth"),
        ("[1 2 ... 8 9]", "it was shortened with '...'"),
        ("[1,5 2,5]", "its items are parted in more than one way"),
        ("[1,,2]", "an item is empty"),
        ("[1, 2", "its brackets do not match"),
        ("[1, x]", "the list's item 'x' is not a number"),
    ],
)
def test_faults_in_lists(pipec, cell, cause):
    assert cause in fault(pipec, f"id;x\n1;{cell}\n", "{x: f32[?, 2]}")


def test_a_fixed_shape_takes_numbered_columns_or_those_in_order(pipec):
    schema = "{label: i64, pixel: u8[2, 2] = 9}"
    expected = [{"label": 7, "pixel": [[0, 1], [9, 3]]}]
    assert read(pipec, "pixel10,label,pixel0,pixel1,pixel2\n3,7,0,1,\n", schema) == expected
    assert "has 1 columns from 'pixel0' on" in fault(pipec, "label,pixel0\n", schema)
    for text in ("7,0,1,,3\n", "7\t0\t1\tNA\t3\n", "7;[0, 1, 9, 3]\n"):
        assert read(pipec, text, schema, "header = false") == expected


def test_without_a_header(pipec):
    for text in (BODY, BODY.replace(",", ";").replace(".", ","), BODY.replace("\n", ",\n")):
        assert read(pipec, text, options="header = false") == ROWS
    assert "drop `header = false`" in fault(pipec, CLEAN, options="header = false")
    assert "but the schema has 3" in fault(pipec, "a,1,2,3\n", options="header = false")
    assert read(pipec, "x\ny\n" + BODY, options="header = false, skip_rows = 2") == ROWS


def test_one_column(pipec):
    rows = read(pipec, 'text\na, b; c\n""\n\nd\u2029e\n5" disk\n', "{text: string}")
    assert [row["text"] for row in rows] == ["a, b; c", "", "d\u2029e", '5" disk']


def test_a_row_that_names_the_only_field_does_not_replace_the_header(pipec):
    table = ("text\nfirst\ntext, and more\n", "{text: string}")
    assert "lines 1 and 3 of 't.csv' could each be the header" in fault(pipec, *table)
    assert read(pipec, *table, "skip_rows = 0") == [{"text": "first"}, {"text": "text, and more"}]


def test_two_separators_that_fit_alike_are_ambiguous(pipec):
    table = ("1,5;x\n2,5;y\n", "{a: f32, b: string}")
    assert "with ',' or with ';'" in fault(pipec, *table, "header = false")
    rows = read(pipec, *table, 'header = false, separator = ";"')
    assert rows == [{"a": 1.5, "b": "x"}, {"a": 2.5, "b": "y"}]


def test_each_file_has_its_own_header(pipec):
    (pipec.folder / "a.csv").write_text("x,y\n1,2.5\n")
    (pipec.folder / "b.csv").write_text("Report\nY;X\n4,5;3\n")
    (pipec.folder / "c.csv").write_text("")
    (pipec.folder / "d.csv").write_text("x\n5\n")
    source = 'csv("*.csv", {x: i64, y: f32 = -1.0})'
    expected = [{"x": 1, "y": 2.5}, {"x": 3, "y": 4.5}, {"x": 5, "y": -1}]
    assert pipec.outputs_at_both_levels(pipec.main(source)) == expected
    stderr = pipec("run", "program.pipe").stderr
    assert "'c.csv' has no header and no rows" in stderr
    assert "'d.csv' has no column for 'y', which takes its default" in stderr
    shuffled = pipec.outputs(pipec.main(source + ".shuffle()"))
    assert sorted(shuffled, key=lambda row: row["x"]) == expected


def test_quoted_newlines_across_every_boundary(pipec):
    random = np.random.default_rng(0)
    pieces = ["\n", "\r\n", '"', ",", "\n1,2\n", "x" * 61, "é"]
    texts = ["".join(random.choice(pieces, random.integers(1, 24))) for _ in range(20000)]
    texts[777] = 'long,\n"' * 200000
    with open(pipec.folder / "t.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("n", "text"), *enumerate(texts)])
    (pipec.folder / "t.gz").write_bytes(gzip.compress((pipec.folder / "t.csv").read_bytes(), 1))

    source = "csv(path, {n: i64, text: string})"
    rows = pipec.outputs(pipec.main(source, "path: string"), "-p", "path=t.csv", "--threads", 3)
    assert rows == [{"n": n, "text": text} for n, text in enumerate(texts)]
    for then in ("", ".shuffle()"):
        name = pipec.main(source + then, "path: string")
        runs = [("t.csv", 1), ("t.csv", 7), ("t.gz", 2)]
        assert len({pipec.digest(name, "-p", f"path={p}", "--threads", n) for p, n in runs}) == 1


@pytest.mark.parametrize("later", ["c", '"c"'])
def test_a_stray_quote_costs_one_row(pipec, later):
    text = f'n,text\n1,a\n2,"b\n3,{later}\n4,d\n'
    message = fault(pipec, text, "{n: i64}")
    assert (
        "line 3 of 't.csv': in column 'text', the quote that opens '\"b' is not closed" in message
    )
    name = program(pipec, text, "{n: i64}", then=".ignore_errors()")
    assert pipec.outputs_at_both_levels(name) == [{"n": 1}, {"n": 3}, {"n": 4}]
    assert pipec.report(name)["skipped"] == 1


def test_the_limit_bounds_rows_and_open_quotes(pipec):
    text = 'n,text\n1,"a\n' + "2,b\n" * 500 + '3,c"\n4,' + "x" * 2000 + "\n5,e\n"
    name = program(pipec, text, "{n: i64}", then=".ignore_errors()")
    assert [row["n"] for row in pipec.outputs(name)] == [1, 4, 5]
    limited = pipec.outputs(name, "--max-line", 1000)
    assert [row["n"] for row in limited] == [2] * 500 + [3, 5]
    message = pipec.error("run", program(pipec, text, "{n: i64}"), "--max-line", 1000, status=1)
    assert "line 2 of 't.csv'" in message and "--max-line" in message


def test_a_cut_stream_gives_its_whole_rows_and_then_fails(pipec):
    packed = gzip.compress(("n,m\n" + "".join(f"{n},{n}\n" for n in range(3000))).encode())
    result = pipec("run", program(pipec, packed[:-900], "{n: i64, m: i64}"), "--print", status=1)
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert len(rows) > 2000 and rows == [{"n": n, "m": n} for n in range(len(rows))]
    assert f"line {len(rows) + 2} of 't.csv'" in result.stderr


def test_unused_columns_are_not_converted(pipec):
    name = program(pipec, CLEAN + "Bo,x,2\n", then=".map(row => row.height)")
    assert pipec.outputs(name) == [1.5, 0.75, 2]
    assert "'x' is not an integer" in pipec.error("run", name, "-O0", status=1)
    name = program(pipec, CLEAN + "Bo,x,2\n", then=".map(row => row.height).ignore_errors()")
    assert pipec.outputs_at_both_levels(name) == [1.5, 0.75]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"index": False, "quoting": csv.QUOTE_NONNUMERIC},
        {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"},
        {"sep": "\t", "na_rep": "NULL", "encoding": "utf-16"},
    ],
)
def test_reads_what_pandas_writes(pipec, options):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "real": random.normal(size=300) * 10.0 ** random.integers(-30, 30, 300),
            "count": np.where(random.random(300) < 0.2, np.nan, random.integers(0, 9999, 300)),
            "wide": random.integers(-(2**63), 2**63, 300),
            "flag": random.random(300) < 0.5,
            "text": random.choice(["a,b", ' "q" ', "x\ny", "tab\t;", " é "], 300),
            "ids": [random.integers(0, 99, n % 4).tolist() for n in range(300)],
            "vector": list(random.integers(0, 999, (300, 30)) / 4),
        }
    )
    frame.to_csv(pipec.folder / "t.csv", **options)
    name = pipec.main(
        'csv("t.csv", {real: f64, count: i64 = -1, wide: i64, flag: bool, text: string, '
        "ids: i64[?], vector: f32[30]})"
    )
    expected = frame.fillna(-1).assign(vector=[row.tolist() for row in frame.vector])
    assert pipec.outputs(name) == expected.to_dict("records")


def test_reads_what_numpy_writes(pipec):
    np.savetxt(pipec.folder / "t.csv", [[1, 0.5], [20, -2]], header="n x")
    name = pipec.main('csv("t.csv", {n: i64, x: f32})')
    assert pipec.outputs(name) == [{"n": 1, "x": 0.5}, {"n": 20, "x": -2}]


@needs_data
def test_csv_spectrum(pipec):
    tables = sorted((DATA / "csv-spectrum" / "csvs").iterdir())
    assert len(tables) == 11
    for table in tables:
        expected = json.loads((table.parents[1] / "json" / f"{table.stem}.json").read_bytes())
        schema = ", ".join(f"{name}: string" for name in expected[0])
        assert read(pipec, table.read_bytes(), f"{{{schema}}}") == expected, table.name


@needs_data
def test_penguins(pipec):
    path = DATA / "tfrecord" / "penguins_processed.csv"
    frame = pd.read_csv(path, float_precision="round_trip")
    schema = "{species: i64, " + ", ".join(f"{name}: f64" for name in frame.columns[1:]) + "}"
    assert read(pipec, path.read_bytes(), schema) == frame.to_dict("records")


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("{a: {b: i64}}", "but is one whose 'a' is a record"),
        ('{a: i64}, separator = "::"', "must be one ASCII character"),
        ('{a: i64}, separator = "\\""', "must be different from 'quote'"),
        ('{a: i64}, decimal = ";"', 'must be one of the constants ".", ","'),
        ("{a: i64}, skip_rows = -1", "must be at least 0"),
        ("{a: i64}, na = [-999]", "must be a constant string, or a list of them"),
    ],
)
def test_wrong_arguments(pipec, arguments, cause):
    assert cause in pipec.error("check", pipec.main(f'csv("t.csv", {arguments})'), status=1)
