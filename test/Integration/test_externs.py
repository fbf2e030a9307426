"""Compiled programs that call the externs of plugin.c, and the examples of docs/externs.md."""

import json
import subprocess

import pytest
from harness import BUILD, ROOT, TIMEOUT_SECONDS

PLUGIN = ("--plugin", BUILD / "lib" / "libtest-plugin.so")
EXAMPLES = ROOT / "examples" / "externs"
DECLARATIONS = """\
extern source rows(n: i64) -> i64; extern source table(n: i64) -> i64
extern source meeting(n: i64, instances: i64) -> i64; extern fn tick(x: i64) -> i64
extern pure fn even(x: i64) -> i64; extern pure fn together(x: i64) -> i64
"""


def program(pipec, body, more=""):
    """The body is on line 5."""
    return pipec.write(f"{DECLARATIONS}{more}\npipeline main() {{ {body} }}\n"), *PLUGIN


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("rows(5).map(x => even(2 * x) + 1).batch(2)", [[1, 3], [5, 7], [9]]),
        ("rows(0)", []),
        ("rows(3).map(x => 7)", [7, 7, 7]),
        ("table(3).map(x => 7)", [7, 7, 7]),
        ("rows(even(2)).repeat(2)", [0, 1, 0, 1]),
        ("range(3).flat_map(n => rows(n + 1))", [0, 0, 1, 0, 1, 2]),
        ("range(3).interleave(n => table(n + 1))", [0, 0, 0, 1, 1, 2]),
        ("table(6).map(even).ignore_errors()", [0, 2, 4]),
        ("range(3000).map(x => tick(x) - x).filter(x => x != 0)", []),
        ("range(40).flat_map(n => range(3).map(x => tick(x) - 3 * n - x))", [0] * 120),
    ],
)
def test_outputs(pipec, body, expected):
    assert pipec.outputs_at_both_levels(*program(pipec, body)) == expected


def test_values_of_every_kind_cross_both_ways(pipec):
    types = "(u8, string, f32[?], bool, i16[2, 2], string[2])"
    value = '(u8(x), "cat", f32(arange(x)), x > 0, i16([[1, 2], [3, 4]]), ["a", "bc"])'
    call = program(
        pipec, f"range(3).map(x => echo({value}))", f"extern pure fn echo(x: {types}) -> {types}"
    )
    assert pipec.outputs_at_both_levels(*call) == [
        [x, "cat", list(range(x)), x > 0, [[1, 2], [3, 4]], ["a", "bc"]] for x in range(3)
    ]


@pytest.mark.parametrize(
    "body",
    [
        "range(3).map(together)",
        "rows(3).map(together).batch(3)",
        "range(3).filter(x => together(x) > 0)",
        "range(3).interleave(i => meeting(2, 3))",
        "zip(meeting(2, 2), meeting(2, 2).map(x => x + 1))",
    ],
)
def test_calls_that_wait_for_each_other_overlap(pipec, body):
    assert pipec.outputs(*program(pipec, body), "--threads", 1)


@pytest.mark.parametrize("source", ["rows", "table"])
@pytest.mark.parametrize(
    ("body", "opens"),
    [
        ("{}(3)", 3),
        ("{}(3).repeat(2)", 6),
        ("{}(3).map(x => even(2 * x)).cache()", 1),
        ("range(4).interleave(n => {}(n))", 12),
        ("{}(1000000000).take(2)", 3),
    ],
)
def test_a_source_is_opened_and_closed_for_each_pass(pipec, source, body, opens):
    log = pipec("run", *program(pipec, body.format(source)), "--epochs", 3).stderr
    assert (log.count("[open]"), log.count("[close]")) == (opens, opens)


def test_a_table_is_read_only_where_it_is_delivered(pipec):
    call = program(pipec, "table(1000000000).shuffle().skip(999).take(5)")
    assert pipec.report(*call)["extern_calls"] == 5


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("rows(3).map(even)", "5:31: error: element 1 of 'rows': 'even' failed: it is odd"),
        ("rows(-1).ignore_errors()", "5:19: error: 'rows' failed: no such table"),
        ("table(-1).ignore_errors()", "5:19: error: 'table' failed: no such table"),
        ("range(even(1))", "5:25: error: 'even' failed: it is odd"),
    ],
)
def test_a_failure_names_the_line(pipec, level, body, message):
    assert f"program.pipe:{message}" in pipec.error("run", *program(pipec, body), level, status=1)


def test_a_missing_definition_lists_the_others(pipec):
    call = program(pipec, "range(1).map(odd)", "extern fn odd(x: i64) -> i64")
    message = pipec.error("run", *call, status=2)
    assert "'odd' has no definition; there are definitions of 'echo', 'even'," in message


@pytest.mark.parametrize(
    ("plugin", "reason"),
    [
        ("absent.so", "cannot open shared object file: No such file"),
        ("program.pipe", "invalid ELF header"),
        (BUILD / "lib" / "libpipec_rt.so", "it does not export 'pipec_plugin'"),
        (BUILD / "lib" / "libtest-future-plugin.so", "it was built for version 1000 of"),
        (PLUGIN[1], "the extern 'rows' is defined twice"),
    ],
)
def test_a_faulty_plugin_is_refused(pipec, plugin, reason):
    message = pipec.error("run", *program(pipec, "rows(1)"), "--plugin", plugin, status=2)
    assert f"cannot load the plugin '{plugin}': {reason}" in message


def test_the_examples_run_as_the_manual_shows_them(pipec):
    manual = (ROOT / "docs" / "externs.md").read_text()
    for example in EXAMPLES.iterdir():
        assert example.read_text() in manual
    pipec("build", EXAMPLES / "words.pipe", "-o", "words.so")
    words = pipec.write("cab\n\nbed\n", "words.txt")
    expected = [[2, 0, 1], [], [1, 4, 3]]
    plugin = BUILD / "lib" / "libwords.so"
    assert pipec.outputs("words.so", "--plugin", plugin, "-p", f"path={words}") == expected
    printed = subprocess.check_output(
        [BUILD / "bin" / "encode-words", "./words.so", words],
        cwd=pipec.folder,
        timeout=TIMEOUT_SECONDS,
    )
    assert [list(map(json.loads, line.split())) for line in printed.splitlines()] == expected


@pytest.mark.parametrize("body", ["zip(range(3), live(3)).map((a, b) => b)", "live(5).shuffle(2)"])
def test_a_live_source_is_not_waited_for_beyond_need(pipec, body):
    call = program(pipec, body, "extern source live(n: i64) -> i64")
    limit = ("--take", 3) if "shuffle" in body else ()
    assert len(pipec.outputs_at_both_levels(*call, *limit)) == 3
