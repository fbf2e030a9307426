"""parse_example and parse_json."""

import csv
import json
import math
import random
import struct

import pytest
from harness import SHARED
from tf_examples import entry, example, field, floats, integers, strings, varint

PUBLIC = SHARED / "data" / "tfrecord"


def parsing(pipec, records, function, schema, then=""):
    """A program that parses each record, which lies in a file of its own."""
    for index, record in enumerate(records):
        data = record.encode() if isinstance(record, str) else record
        (pipec.folder / f"{index:04}.record").write_bytes(data)
    return pipec.main(f'files("*.record").map(f => {function}(f.data, {schema})){then}')


def parse(pipec, *arguments):
    return pipec.outputs_at_both_levels(parsing(pipec, *arguments))


def fault(pipec, record, function, schema, *options):
    message = pipec.error("run", parsing(pipec, [record], function, schema), *options, status=1)
    assert "0000.record" in message and "program.pipe:2:" in message
    return message


# Each holds n = [1, -2, 300], x = [0.5, 2.0] and s = ["a", ""]. TensorFlow's protobuf agrees.
N, X, S = integers(1, -2, 300), floats(0.5, 2), strings(b"a", b"")
UNKNOWN = b"\x28\x07" + field(9, b"note") + b"\x35abcd" + b"\x39abcdefgh"
ENCODINGS = [
    example(n=N, x=X, s=S),
    example(s=S, other=strings(b"o" * 300), x=X, n=N),
    example(n=integers(1, -2, 300, packed=False), x=floats(0.5, 2, packed=False), s=S),
    # Segments within one list, and a list that is given twice.
    example(
        n=field(3, field(1, varint(1)) + b"\x08" + varint(-2) + field(1, b"") + b"\x08\xac\x02"),
        x=floats(0.5) + floats(2),
        s=strings(b"a") + strings(b""),
    ),
    # The last entry of a key counts, as does the last kind of list in a feature.
    example(entry("n", strings(b"old")), entry("x", floats(9)), n=N, x=integers(5) + X, s=S),
    example(n=integers(7), x=X) + example(n=N, s=S),
    # The value before the key, and a value that is given twice.
    example(
        field(1, field(2, N) + field(1, b"n")),
        field(1, field(1, b"x") + field(2, floats(0.5)) + field(2, floats(2))),
        s=S,
    ),
    UNKNOWN + example(UNKNOWN, n=UNKNOWN + N, x=X + UNKNOWN, s=S) + UNKNOWN,
]


@pytest.mark.parametrize(
    "schema", ["{n: i64[3], x: f32[2], s: string[2]}", "{n: i16[?], x: f64[?], s: string[?]}"]
)
def test_every_encoding_of_an_example_reads_alike(pipec, schema):
    expected = {"n": [1, -2, 300], "x": [0.5, 2.0], "s": ["a", ""]}
    assert parse(pipec, ENCODINGS, "parse_example", schema) == [expected] * len(ENCODINGS)


@pytest.mark.parametrize("records_in_one_order", [1, 40])
def test_scalars_of_any_size_under_keys_of_any_length_and_order(pipec, records_in_one_order):
    draws = random.Random(1)
    keys = ["k" * n for n in (1, 2, 3, 4, 6, 7, 8, 9, 16, 17, 22, 23, 110, 130)]
    keys += [f"image/object/{middle}/the/same/tail" for middle in "abc"]
    kinds = [
        ("i64", integers, lambda: draws.randint(-(2**63), 2**63 - 1) >> draws.randrange(64)),
        ("f32", floats, lambda: draws.randrange(-1000, 1000) / 8),
        ("string", lambda text: strings(text.encode()), lambda: "s" * draws.randrange(140)),
    ]
    kind_of = {key: kinds[index % 3] for index, key in enumerate(keys)}
    rows = [{key: kind_of[key][2]() for key in keys} for _ in range(300)]
    orders = [draws.sample(keys, len(keys)) for _ in rows]
    records = [
        example(
            entry("kkkkk", floats(1)),
            *(entry(k, kind_of[k][1](row[k])) for k in orders[index // records_in_one_order]),
        )
        for index, row in enumerate(rows)
    ]
    schema = "{" + ", ".join(f'"{key}": {kind_of[key][0]}' for key in keys) + "}"
    assert parse(pipec, records, "parse_example", schema) == rows


def test_a_record_may_depart_from_the_keys_of_those_before_it(pipec):
    tail = entry("padding", strings(b"p" * 40))
    usual = example(entry("ab", integers(1)), entry("cd", integers(2)), tail)
    unusual = [
        example(entry("ab", integers(3)), entry("ce", integers(4)), tail),
        example(entry("ab", integers(5)), entry("cd", floats(6)), entry("cd", integers(7)), tail),
        example(entry("ab", integers(8)), entry("cd", integers(9, packed=False)), tail),
        example(entry("ab", integers(10)), entry("cd", integers()), tail),
    ]
    records = [record for odd in unusual for record in (usual, usual, odd)]
    rows = parse(pipec, records, "parse_example", "{ab: i64, cd: i64 = -1}")
    assert [(row["ab"], row["cd"]) for row in rows[2::3]] == [(3, -1), (5, 7), (8, 9), (10, -1)]


DEFAULTS = """{a: f32 = -0.0, b: string = "none", c: i8[?] = [1, -2], d: f16[2, 2] = 1.5,
    e: u32[?, 2] = [], f: string[?] = ["x", "y"], g: bool = true, h: f64[1, 2] = [[0.1, 2]]}"""


@pytest.mark.parametrize(
    "function, records",
    [
        ("parse_example", [b"", example(), example(a=b"", b=strings(), c=b"", d=floats())]),
        ("parse_json", ["{}", '{"a": null, "c": null, "z": 1}']),
    ],
)
def test_what_is_missing_takes_its_default(pipec, function, records):
    outputs = parse(pipec, records, function, DEFAULTS)
    expected = {"a": 0, "b": "none", "c": [1, -2], "d": [[1.5, 1.5]] * 2, "e": []}
    assert outputs == [expected | {"f": ["x", "y"], "g": True, "h": [[0.1, 2]]}] * len(records)
    assert math.copysign(1, outputs[0]["a"]) == -1


@pytest.mark.parametrize(
    "type, low, high",
    [
        ("u8", 0, 255),
        ("i16", -(2**15), 2**15 - 1),
        ("u32", 0, 2**32 - 1),
        ("i64", -(2**63), 2**63 - 1),
    ],
)
def test_integers_of_every_length_at_every_offset(pipec, type, low, high):
    draw = random.Random(0)

    def number():
        return max(low, min(high, draw.choice([1, 1, -1]) * draw.getrandbits(draw.randrange(65))))

    lists = [[number() for _ in range(count)] for count in range(150)]
    records = [example(a=integers(*values)) for values in lists]
    assert parse(pipec, records, "parse_example", f"{{a: {type}[?]}}") == [{"a": a} for a in lists]


def test_lists_of_any_length_are_batched(pipec):
    records = [
        example(ids=integers(), boxes=b""),
        example(ids=integers(4, 5), boxes=floats(1, 2, 3, 4)),
    ]
    schema = "{ids: i64[?] = [9], boxes: f32[?, 2]}"
    assert parse(pipec, records, "parse_example", schema, ".padded_batch(2)") == [
        {"ids": [[0, 0], [4, 5]], "boxes": [[[0, 0], [0, 0]], [[1, 2], [3, 4]]]}
    ]


@pytest.mark.parametrize(
    "record, schema, message",
    [
        (example(b=N, c=X), "i64", "'a' is absent, and the schema gives it no default; the keys "),
        (example(c=N, b=X), "i64[?]", "the keys present are 'b', 'c'"),
        (example(a=floats(1)), "i64", "'a' has type i64, but the feature has a float_list"),
        (example(a=integers(1)), "string", "but the feature has an int64_list"),
        (example(a=integers(1, 2)), "i64", "takes 1 value, but the feature has 2"),
        (example(a=floats(1, 2)), "f32", "takes 1 value, but the feature has 2"),
        (example(a=strings(b"", b"")), "string", "takes 1 value, but the feature has 2"),
        (example(a=integers()), "i64", "takes 1 value, but the feature has 0"),
        (example(a=N), "i64[?, 2]", "takes a multiple of 2 values, but the feature has 3"),
        (example(a=N), "u8[3]", "'a' holds -2, which is out of range for u8"),
        (
            example(a=integers(*[7] * 99, 2**31, -(2**40))),
            "i32[?]",
            "holds 2147483648, which is out",
        ),
        (example(a=field(3, field(1, b"\x80" * 10 + b"\0"))), "i64[?]", "malformed tag or number"),
        (example(a=field(3, field(1, b"\x80" * 99 + b"\0"))), "i64[?]", "malformed tag or number"),
        (example(a=integers(2)), "bool", "'a' holds 2, which is out of range for bool"),
        (example(a=floats(1e6)), "f16", "'a' holds 1000000, which is out of range for f16"),
        (example(a=N)[:-1], "i64[?]", "not a tf.train.Example: a field of it is cut short"),
        (example(a=field(2, field(1, b"abc"))), "f32[?]", "cut short"),
        (example(a=field(3, field(1, b"\x80"))), "i64", "cut short"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "i64", "not a tf.train.Example"),
    ],
)
def test_a_faulty_example_is_named(pipec, record, schema, message):
    assert message in fault(pipec, record, "parse_example", f"{{a: {schema}}}")


@pytest.mark.parametrize(
    "function, record",
    [
        ("parse_example", example(n=N, x=X, s=S, i=integers(-1), f=floats(1), t=strings(b"t"))),
        ("parse_json", b'{"n": [1, 2], "x": [NaN, 1e5], "s": ["\\u00e9"], "i": 1, "t": "t"}'),
    ],
)
def test_damaged_records_are_read_or_skipped(pipec, function, record):
    damaged = [record[:size] for size in range(len(record))]
    for at in range(len(record)):
        damaged += [record[:at] + bytes([byte]) + record[at + 1 :] for byte in (0, 10, 34, 255)]
    schema = "{n: i64[?], x: f32[?], s: string[?], i: i64, f: f32 = 0, t: string}"
    program = parsing(pipec, [record, *damaged], function, schema, ".ignore_errors()")
    report = pipec.report(program)
    assert report["outputs"] >= 1 and report["skipped"] >= len(record)
    assert report["outputs"] + report["skipped"] == 1 + len(damaged)


@pytest.mark.parametrize(
    "function, good, bad",
    [
        ("parse_example", example(a=integers(1), b=floats(1)), example(a=integers(2), b=S)),
        ("parse_json", '{"a": 1, "b": 1}', '{"a": 2, "b": "x"}'),
    ],
)
def test_an_unused_field_is_skipped_except_above_ignore_errors(pipec, function, good, bad):
    def program(then):
        return parsing(pipec, [good, bad], function, "{a: i64, b: f32}", ".map(e => e.a)" + then)

    assert pipec.outputs(program("")) == [1, 2]
    assert "'b' has type f32" in pipec.error("run", program(""), "-O0", status=1)
    assert pipec.outputs_at_both_levels(program(".ignore_errors()")) == [1]


def test_a_batch_of_records_is_parsed_at_once(pipec):
    for n in range(3):
        (pipec.folder / f"{n}.record").write_bytes(example(n=integers(n), x=floats(n, 0.5)))
    program = pipec.main("""files("*.record").map(f => f.data).batch(2)
        .map(b => parse_example(b, {n: u8, x: f32[2], s: string = "s"}))""")
    assert pipec.outputs_at_both_levels(program) == [
        {"n": [0, 1], "x": [[0, 0.5], [1, 0.5]], "s": ["s", "s"]},
        {"n": [2], "x": [[2, 0.5]], "s": ["s"]},
    ]


def test_a_schema_is_a_constant_that_functions_can_take(pipec):
    program = pipec.write("""
        const FILL: f32[2] = [1.0, 2.0]
        const SCHEMA = {a: i64 = 3, b: f32[?] = FILL}
        fn read(text: string, schema) { parse_json(text, schema) }
        pipeline main(config: string = "{\\"a\\": 2}") {
          range(read(config, SCHEMA).a).map(i => read("{}", SCHEMA))
        }
    """)
    assert pipec.outputs_at_both_levels(program) == [{"a": 3, "b": [1, 2]}] * 2


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="the public data is absent")
def test_public_examples_read_as_tensorflow_reads_them(pipec):
    with (PUBLIC / "penguins_processed.csv").open() as file:
        (_, *measures), *rows = csv.reader(file)
    schema = "{species: i64, " + ", ".join(f"{name}: f32" for name in measures) + "}"
    source = f'tfrecord("{PUBLIC}/penguins.tfrecord.gz")'
    penguins = pipec.outputs(pipec.main(f"{source}.map(r => parse_example(r, {schema}))"))

    def as_f32(values):
        return struct.pack("5f", *map(float, values))

    assert len(penguins) == 234
    assert {as_f32(penguin.values()) for penguin in penguins} <= set(map(as_f32, rows))

    program = pipec.main(f"""tfrecord("{PUBLIC}/cifar10_train.tfrecord")
        .map(r => parse_example(r, {{image: string, label: i64}}))
        .map(e => (e.label, sum(i64(decode_image(e.image))))).batch(1000)""")
    ((labels, sums),) = pipec.outputs_at_both_levels(program)
    assert (labels[:5], len(labels), sum(labels)) == ([7, 8, 4, 4, 6], 128, 622)
    assert sum(sums) == 47799386


def test_json_reads_as_python_reads_it(pipec):
    row = {
        "id": -(2**63),
        "text": '\0é😀\n"\\',
        "ok": True,
        "grid": [[1, 2, 3], [4, 5, 6]],
        "none": [],
        "meta": {"user": {"name": "NaN"}, "score": 0.1},
    }
    unused = {"deep": [{"id": 1}], "huge": 10**30, "odd": [math.nan, -math.inf]}
    records = [
        json.dumps(row),
        json.dumps(dict(reversed(row.items())), indent=2, ensure_ascii=False),
        "\ufeff" + json.dumps(unused | row) + "\r\n",
        '{"id": "first", ' + json.dumps(row)[1:],
    ]
    schema = """{id: i64, text: string, ok: bool, grid: u8[?, ?], none: f32[?, 2],
        meta: {user: {name: string}, score: f64}}"""
    assert parse(pipec, records, "parse_json", schema) == [row] * len(records)


def test_json_numbers_take_the_schema_s_type(pipec):
    record = '{"x": [NaN, Infinity, -Infinity, 3, 100000000000000000000, 1e-999], "n": [2.0, 1e2]}'
    then = ".map(r => (is_nan(r.x[0]), r.x[1:] > 1e300, r.x[2:] < -1e300, r.x[3:], r.n))"
    assert parse(pipec, [record], "parse_json", "{x: f64[?], n: u8[2]}", then) == [
        [True, [True] + [False] * 4, [True] + [False] * 3, [3, 1e20, 0], [2, 100]]
    ]


@pytest.mark.parametrize(
    "record, schema, message",
    [
        ('{"b": 1, "c": 2}', "i64", "no default; the keys present are 'b', 'c'"),
        ('{"a": {"c": 2}}', "{b: i64}", "'a.b' is absent"),
        ('{"a": null}', "i64", "'a' is null, and the schema gives it no default"),
        ('{"a": 1}', "{b: i64 = 0}", "'a' must be an object, but is 1"),
        ('{"a": "3"}', "i64", "'a' has type i64, but the string '3' stands where a number belongs"),
        ('{"a": 1.5}', "i64", "1.5 stands where an integer belongs"),
        ('{"a": NaN}', "i64", "NaN stands where an integer belongs"),
        ('{"a": NaN}', "string", "NaN stands where a string belongs"),
        ('{"a": 9223372036854775808}', "i64", "out of range for i64"),
        ('{"a": 256}', "u8", "'a' holds 256, which is out of range for u8"),
        ('{"a": 1e999}', "f64", "out of range for f64"),
        ('{"a": [1, null]}', "f32[?]", "null stands where a number belongs"),
        ('{"a": [[1], [2, 3]]}', "i64[?, ?]", "a list of 2 stands where one of 1 belongs"),
        ('{"a": 1}', "i64[?]", "1 stands where a list belongs"),
        ("[1]", "i64", "the JSON must be an object, but is a list"),
        ("", "i64", "is not valid JSON: it is empty"),
        ('{"a": 1, "unused": [1 2]}', "i64", "is not valid JSON"),
        ('{"a": 1, NaN: 2}', "i64", "is not valid JSON"),
        ('{"a": 1} {"a": 2}', "i64", "is not valid JSON"),
        ('{"a": 01e1}', "i64", "a number is malformed"),
        (b'{"a": "\xe9"}', "string", "it is not UTF-8"),
    ],
)
def test_faulty_json_is_named(pipec, record, schema, message):
    assert message in fault(pipec, record, "parse_json", f"{{a: {schema}}}")


def test_the_nesting_of_json_is_limited(pipec):
    record = '{"a": 1, "b": ' + "[" * 1024 + "0" + "]" * 1024 + "}"
    assert "nested more than 1024 levels" in fault(pipec, record, "parse_json", "{a: i64}")
    assert pipec.outputs("program.pipe", "--max-nesting", 1025) == [{"a": 1}]
