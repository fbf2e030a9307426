"""A program past a limit is refused by name, in bounded time and memory. One within it runs."""

import json

import pytest
from bounded import refusal, run_bounded

DEEP = 200_000


def steps(template, count):
    """Repeats a template, in which `i` counts from 1 to `count` and `j` is the number before."""
    return "".join(template.format(i=i, j=i - 1) for i in range(1, count + 1))


def dataset(body, items=""):
    return f"{items}\npipeline main() {{ {body} }}\n"


def mapped(body, items=""):
    return dataset(f"range(3).map(x => {body})", items)


def around(opening, middle, closing, count):
    return opening * count + middle + closing * count


def doubling(template, first, count=60):
    return first + "\n" + steps(template + "\n", count)


MEBIBYTE_OF_TEXT = doubling("const T{i} = T{j} + T{j}", 'const T0 = "a"', 20)
WIDE_TUPLE = doubling("const W{i} = (W{j}, W{j})", "const W0 = 1", 14)
LONG_NAME = "a" * 1000

NESTING = "this is nested more than 200 levels deep"
CHAIN = "this expression chains more than 2000 operations"
TOKENS = "the program has more than 1000000 tokens"
DEPTH = "expressions and calls are nested more than 5000 levels deep"
INLINED = "with its calls inlined, it has more than 2000000 operations"
EFFORT = "checking it takes more than 1000000 steps"
MEMBERS = "this has more than 65536 members"
BYTES = "take more than 16777216 bytes"
STAGES = "the pipeline has more than 1000 stages"
ELEMENTS = "has more than 2^40 elements"

# Functions make the texts, so that collecting the tests does not.
REFUSED = {
    "parentheses": (NESTING, lambda: mapped(around("(", "x", ")", DEEP))),
    "lists": (NESTING, lambda: mapped(around("[", "x", "]", DEEP))),
    "blocks": (NESTING, lambda: mapped(around("{", "x", "}", DEEP))),
    "records": (NESTING, lambda: mapped(around("{a: ", "x", "}", DEEP))),
    "tuples": (NESTING, lambda: mapped(around("(a, ", "x", ")", DEEP))),
    "lambdas": (NESTING, lambda: mapped("x => " * DEEP + "x")),
    "defaults": (NESTING, lambda: mapped(around("(a = ", "x", ") => a", DEEP // 2))),
    "signs": (NESTING, lambda: mapped("-" * DEEP + "x")),
    "negations": (NESTING, lambda: mapped("not " * DEEP + "x")),
    "powers": (NESTING, lambda: mapped("x ** " * DEEP + "x")),
    "conditions": (NESTING, lambda: mapped("if " * DEEP + "x")),
    "else if": (NESTING, lambda: mapped("if x{}else " * (DEEP // 2) + "{}")),
    "for": (NESTING, lambda: mapped("{" + around("for i in 0..1 {", "", "}", DEEP // 2) + "}")),
    "while": (NESTING, lambda: mapped("{" + around("while x {", "", "}", DEEP) + "}")),
    "patterns": (NESTING, lambda: mapped("{ let " + around("(", "a", ",)", DEEP) + " = 1 }")),
    "arguments": (NESTING, lambda: mapped(around("f(", "x", ")", DEEP))),
    "subscripts": (NESTING, lambda: mapped(around("x[", "x", "]", DEEP))),
    "sum of 500,000": (TOKENS, lambda: mapped("x" + " + x" * 499_999)),
    "sum": (CHAIN, lambda: mapped("x" + " + x" * DEEP)),
    "and": (CHAIN, lambda: mapped("true" + " and true" * DEEP)),
    "methods": (CHAIN, lambda: dataset("range(1)" + ".cache()" * DEEP)),
    "indices": (CHAIN, lambda: mapped("x" + "[0]" * DEEP)),
    "chains of chains": (DEPTH, lambda: mapped(around("(", "x", "+x" * 1999 + ")", 100))),
    "self-application": (DEPTH, lambda: "const A = (f => f(f))(f => f(f))"),
    "file": ("the file is larger than 4194304 bytes", lambda: "#" * 5_000_000),
    "name": ("this token is longer than 1024 bytes", lambda: "const " + "a" * 1025),
    "fields": ("at most 4096 fields", lambda: "const A = {" + steps("a{i}: 1, ", 4097)),
    "parameters": ("more than 4096 parameters", lambda: "fn f(" + steps("a{i}, ", 4097)),
    "assignments": (
        "a branch or a loop assigns to more than 4096 names",
        lambda: mapped(around("if true {", steps("a{i} = 1\n", DEEP), "}", 50)),
    ),
    "pipelines": (
        "the program has more than 1000 pipelines",
        lambda: steps("pipeline p{i}() {{ range(1) }}\n", 50_000),
    ),
    "many fns": (EFFORT, lambda: steps("fn g{i}(x: i64) {{ x * x }}\n", 80_000)),
    "many lets": (EFFORT, lambda: mapped("{" + "let a = x\n" * DEEP + "x }")),
    "hashed text": (
        EFFORT,
        lambda: (
            "fn f(x) {"
            + "x;" * 400_000
            + "}\n"
            + steps("pipeline p{i}(f: i64) {{ range(1) }}\n", 1000)
        ),
    ),
    "calls": (
        "use one another more than 100 levels deep",
        lambda: steps("fn g{j}(x: i64) {{ g{i}(x) }}\n", 200),
    ),
    "regions": (
        "branches, loops and calls are nested more than 400 levels deep",
        lambda: doubling("fn g{i}(x: i64) {{ g{j}(x) }}", "fn g0(x: i64) { x }", 500),
    ),
    "doubling fns": (
        INLINED,
        lambda: doubling("fn g{i}(x: i64) {{ g{j}(g{j}(x)) }}", "fn g0(x: i64) { x * x }"),
    ),
    "doubling signatures": (
        EFFORT,
        lambda: mapped(
            "g60(x, 1)",
            doubling(
                "fn g{i}(x, n) {{ g{j}(g{j}(x, 2 * n), 2 * n + 1) }}", "fn g0(x, n) { x + n }"
            ),
        ),
    ),
    "doubling lambdas": (
        EFFORT,
        lambda: mapped(
            "{" + doubling("let g{i} = x => g{j}(g{j}(x))", "let g0 = sin") + "g60(f32(x)) }"
        ),
    ),
    "doubling constants": (
        EFFORT,
        lambda: doubling("const A{i} = concat([A{j}, A{j}])", "const A0 = f32([1])"),
    ),
    "doubling tuples": (MEMBERS, lambda: doubling("const A{i} = (A{j}, A{j})", "const A0 = 1")),
    "doubling types": (
        MEMBERS,
        lambda: doubling("const A{i} = {{a: A{j}, b: A{j}}}", "const A0 = f32"),
    ),
    "doubling elements": (MEMBERS, lambda: dataset("range(1)" + ".map(x => (x, x))" * 60)),
    "doubling strings": (
        "this constant string is longer than 1048576 bytes",
        lambda: MEBIBYTE_OF_TEXT + 'const A = T20 + "a"',
    ),
    "doubling lists of strings": (
        BYTES,
        lambda: MEBIBYTE_OF_TEXT + doubling("const A{i} = [A{j}, A{j}]", "const A0 = T20", 14),
    ),
    "doubling names": (
        BYTES,
        lambda: doubling(f"const A{{i}} = {{{{{LONG_NAME}: A{{j}}, b: A{{j}}}}}}", "const A0 = 1"),
    ),
    "zipped names": (
        "the names in this element " + BYTES,
        lambda: dataset(
            f"let a = range(1).map(x => {around('{' + LONG_NAME + ': ', 'W5', '}', 16)})\n"
            + "let a = zip(a, a)\n" * 8,
            WIDE_TUPLE,
        ),
    ),
    "doubling tensors": (
        ELEMENTS,
        lambda: mapped("{ let a = [x]\n" + "let a = concat([a, a])\n" * 60 + "a }"),
    ),
    "doubling datasets": (
        STAGES,
        lambda: dataset("let a = range(1)\n" + "let a = zip(a, a).map(x => 1)\n" * 60),
    ),
    "doubling pipelines": (
        STAGES,
        lambda: doubling(
            "pipeline p{i}() {{ p{j}().concatenate(p{j}()) }}", "pipeline p0() { range(1) }"
        ),
    ),
    "doubling gradients": (
        "this gradient takes more than 100000 operations",
        lambda: mapped(around("grad(", "y => sin(y * y)", ")", 60) + "(f32(x))"),
    ),
    "copies of a wide value": (
        EFFORT,
        lambda: mapped("{" + "var a = W14\n" * 3000 + "x }", WIDE_TUPLE),
    ),
    "stages": (STAGES, lambda: dataset("let a = range(1)\n" + "let a = a.take(1)\n" * 1000)),
    "deep tuple": ("nested more than 32 levels", lambda: mapped(around("(", "x", ",)", 33))),
    "deep element": ("nested 32 levels deep", lambda: dataset(around("zip(", "range(1)", ")", 40))),
    "shape": (ELEMENTS, lambda: mapped("fill([1000000, 1000000, 1000000], 1)")),
    "type": (ELEMENTS, lambda: f"fn f(x: f32[{2**62}, 4]) {{ x }}"),
    "axes": ("a tensor has at most 8 axes", lambda: mapped(around("[", "x", "]", 9))),
    "default": (
        "a field with a default has at most 16777216 elements",
        lambda: "const A = {a: f32[1000000, 1000000] = 0.0}",
    ),
    "defaults in all": (
        "a record whose defaults have at most 16777216 elements in all",
        lambda: mapped('parse_json("{}", {a: u8[9000000] = 0, b: u8[9000000] = 0})'),
    ),
    "folded power": ("out of range for i64", lambda: f"const A = 2 ** {2**63 - 1}"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_program_past_a_limit(pipec, case):
    message, make = REFUSED[case]
    error = refusal(pipec, "check", pipec.write(make()))
    assert message in error
    assert len(error) < 10_000


@pytest.mark.parametrize(
    ("count", "text", "message"),
    [
        (3, lambda n: f'import "{(n + 1) % 3}.pipe"', "the imports form a cycle"),
        (70, lambda n: f'import "{n + 1}.pipe"', "imports are nested more than 64 deep"),
        (9, lambda n: ";" * 200_000 + f'import "{n + 1}.pipe"', TOKENS),
        (9, lambda n: " " * 4_000_000 + f'import "{n + 1}.pipe"', "of 16777216 bytes in all"),
        (4097, lambda n: "" if n else steps('import "{i}.pipe"\n', 4096), "at most 4096 files"),
    ],
    ids=["cycle", "chain", "tokens", "bytes", "files"],
)
def test_imports_past_a_limit(pipec, count, text, message):
    for number in range(count):
        (pipec.folder / f"{number}.pipe").write_text(text(number))
    assert message in refusal(pipec, "check", "0.pipe")


def test_imports_just_within_the_limit(pipec):
    for number in range(64):
        pipec.write(f'import "{number + 1}.pipe"\n' * 2, f"{number}.pipe")
    pipec.write("const A = 7", "64.pipe")
    pipec.write(dataset("range(A, 8)", 'import "1.pipe"'), "0.pipe")
    assert pipec.outputs("0.pipe") == [7]


def nested(value, count):
    return nested([value], count - 1) if count else value


# Each gives its text, and its last output: that for x = 2.
ACCEPTED = {
    "parentheses": lambda: (mapped(around("(", "x", ")", 190)), 2),
    "else if": lambda: (mapped(steps("if x == {i} {{ {j} }} else ", 190) + "{ 0 }"), 1),
    "loops": lambda: (
        mapped("{ var a = x\n" + around("for i in 1..x {", "a += 1", "}", 190) + "a }"),
        3,
    ),
    "sum": lambda: (mapped("x" + " + x" * 2000), 4002),
    "stages": lambda: (dataset("range(3)" + ".map(x => x + 1)" * 999), 1001),
    "zip": lambda: (dataset("zip(" + "range(3), " * 999 + ")"), [2] * 999),
    "nested datasets": lambda: (dataset(around("range(1).flat_map(x => ", "range(3)", ")", 90)), 2),
    "calls": lambda: (
        mapped("g99(x)", doubling("fn g{i}(x) {{ g{j}(x) }}", "fn g0(x) { x }", 99)),
        2,
    ),
    "fields": lambda: (
        mapped("{" + steps("a{i}: x + {i}, ", 4096) + "}"),
        {f"a{i}": 2 + i for i in range(1, 4097)},
    ),
    "deep tuple": lambda: (mapped(around("(", "x", ",)", 32)), nested(2, 32)),
    "numbers": lambda: (mapped("i64([" + steps("{i}, ", 65536) + "])[x]"), 3),
    "strings": lambda: (mapped("[" + steps('"s{i}", ', 10_000) + "][x]"), "s3"),
    "string": lambda: (mapped("len(T20) + x", MEBIBYTE_OF_TEXT), 2**20 + 2),
    "constants": lambda: (mapped("x + A100000", steps("const A{i} = {i}\n", 100_000)), 100_002),
    "inlining": lambda: (
        mapped("g14(x)", doubling("fn g{i}(x) {{ g{j}(g{j}(x)) }}", "fn g0(x) { x * x + 1 }", 14)),
        iterate_squares(2, 2**14),
    ),
    "shape": lambda: (mapped("len(fill([1048576, 1048576], x))"), 2**20),
}


def iterate_squares(x, count):
    for _ in range(count):
        x = (x * x + 1 + 2**63) % 2**64 - 2**63
    return x


@pytest.mark.parametrize("case", ACCEPTED)
def test_a_program_just_within_a_limit(pipec, case):
    text, last = ACCEPTED[case]()
    lines = run_bounded(pipec, "run", pipec.write(text), "--print", cpu_seconds=120).stdout
    assert json.loads(lines.splitlines()[-1]) == last
