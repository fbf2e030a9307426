"""`pipec explain`: its sizes, memory plan and account of resuming agree with real runs."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from harness import ROOT, parameters

STAGE = re.compile(r" *(\d+)\. +(.+?) +(\d+) +(\?|[\d.]+ (?:\w*B|bytes?))$")


def explain(pipec, *arguments):
    """The paragraphs on one pipeline: the stages, and the others by their headings."""
    _, stages, *others = pipec("explain", *arguments).stdout.split("\n\n")
    return {"stages": stages} | {text.split("\n")[0]: text for text in others}


def sides(explanation):
    """The call and the size of each stage, as written and as run."""
    lines = explanation["stages"].split("\n")
    middle = lines[0].index("|")
    return [
        [(found[2], found[4]) for line in lines if (found := STAGE.match(line[half].rstrip()))]
        for half in (slice(middle), slice(middle + 1, None))
    ]


def calls(side):
    return [call for call, _ in side]


def test_at_o0_both_sides_are_the_same(pipec):
    program = pipec.main("zip(range(5).map(x => x + 1), range(9)).take(4).batch(2)")
    written, run = sides(explain(pipec, program, "-O0"))
    assert written == run
    assert calls(run) == ["range(0, 5, 1)", "map", "range(0, 9, 1)", "zip", "take(4)", "batch(2)"]


def test_the_side_as_run_is_the_plan(pipec):
    call = [ROOT / "examples/fashion_mnist.pipe", "--pipeline", "train"]
    [plan] = json.loads(pipec("build", *call, "--emit=plan").stdout)["pipelines"]
    written, run = sides(explain(pipec, *call))
    assert [name.split("(")[0] for name in calls(run)] == [one["op"] for one in plan["stages"]]
    assert dict(written)["cache"] == "3.1 KiB"
    assert dict(run)["cache"] == "792 bytes"


@pytest.mark.parametrize(
    "body",
    [
        "range(99).batch(n)",
        "range(99).batch(n * 2 + 1)",
        "range(99).batch(n // 2).batch(3)",
        "range(99).batch(n).map(b => b * random_int(0, 5))",
        "range(99).batch(n).unbatch().window(n)",
        "range(99).map(x => fill([n, 3], x)).enumerate().map((i, v) => v).padded_batch(2)",
        "range(99).map(x => arange(x)).pack(n)",
        "range(9).flat_map(x => range(99).batch(n)).shuffle(3).cache()",
        "range(9).map(x => i64(resize(fill([x + 1, 3, 2], u8(x)), [n, 2])))",
        "range(99).batch(n).concatenate(range(50).batch(n))",
    ],
)
def test_a_size_follows_from_the_parameters(pipec, body):
    program = pipec.main(body, "n: i64 = 4")
    for options in ([], parameters(n=7)):
        [first] = pipec.outputs(program, *options, "--take", 1)
        for side in sides(explain(pipec, program, *options)):
            assert f"{8 * np.size(first)} bytes" in [size for _, size in side[-2:]]


@pytest.mark.parametrize(
    "body",
    [
        "range(9).map(x => arange(x))",
        "range(9).batch(n)",
        "range(9).batch(2).concatenate(range(9).batch(3))",
        "range(9).batch(4).map(b => b[:sum(b) % 3])",
        "range(9).batch(4 // zero)",
        'text_lines("a")',
    ],
)
def test_a_size_that_is_not_sure_is_not_given(pipec, body):
    program = pipec.main(body, "n: i64, zero: i64 = 0")
    assert [side[-1][1] for side in sides(explain(pipec, program))] == ["?", "?"]


def test_a_wrong_parameter_gets_a_warning(pipec):
    program = pipec.main("range(9).batch(n)", "n: i64 = 2")
    assert "warning: there is no parameter 'm'" in pipec("explain", program, "-p", "m=3").stderr
    result = pipec("explain", program, "-p", "n=many")
    assert "warning: 'many' is no value for the parameter 'n'" in result.stderr
    assert "batch(n)" in result.stdout


def test_each_pipeline_has_its_own_rewrites(pipec):
    program = pipec.write("""
        fn twice(x) { x * 2 }
        pipeline one() { range(9).map(x => twice(x)) }
        pipeline two() { range(9).map(x => x + 1).map(x => x + 2) }""")
    one, two = pipec("explain", program).stdout.split("\npipeline ")
    assert "`twice`: inlined twice" in one and "fused with" not in one
    assert "`map` at 43: fused with the map" in two and "inlined" not in two


@pytest.mark.parametrize(
    "step",
    [
        "map(x => x + 1)",
        "filter(x => x >= 0)",
        "take(300000).skip(2).shard(2, 1)",
        "enumerate().map((i, x) => i + x)",
        "window(2).map(w => w[0])",
        "window(2, 1).map(w => w[0])",
        "batch(2).map(b => b[0])",
        "batch(2).unbatch()",
        "shuffle(4)",
        "repeat(2).concatenate(range(3))",
        "shuffle().split(0.0, 0.9)",
        "scan(0, (s, x) => (s, x))",
    ],
)
def test_a_shuffle_holds_its_input_just_where_it_is_said_to(pipec, step):
    program = pipec.main(f"range(400000).{step}.shuffle()")
    explanation = explain(pipec, program)
    result = pipec("run", program, "--memory", "256K", "--take", 1, status=None)
    holds = "must hold its whole input" in result.stderr
    assert holds or result.returncode == 0
    held = re.findall("shuffle +holds (.*?)(?::|$)", explanation["Memory"], re.M)[-1]
    assert held == ("its whole input, which only streams" if holds else "nothing")
    assert ("A resume replays the input of the shuffle" in explanation["Resuming"]) == holds


@pytest.mark.parametrize(("rows", "fits"), [(100, True), (300, False)])
def test_what_exceeds_the_budget_is_marked(pipec, rows, fits):
    program = pipec.main(f"range(999).map(x => fill([512], x)).batch({rows})")
    memory = explain(pipec, program, "--memory", "1M")["Memory"]
    assert "Buffers draw on --memory: 1.0 MiB." in memory
    assert ("exceeds the budget" not in memory) == fits
    pipec("run", program, "--memory", "1M", status=0 if fits else 1)


@pytest.mark.parametrize(
    ("body", "options", "line"),
    [
        ("range(999).shuffle(128)", [], "holds a buffer: 128 x 8 bytes = 1.0 KiB"),
        ("range(9).shuffle(128)", [], "holds a buffer: 9 x 8 bytes = 72 bytes"),
        ('files("a").shuffle(128)', [], "holds a buffer, as unread files: 128 elements"),
        ("range(9).prefetch(3)", [], "holds a queue of at least 3 elements: 8 bytes each"),
        ("range(256).cache()", ["--cache-memory", "1K"], "= 2.0 KiB, which exceeds the budget"),
        ('files("a").map(f => decode_image(f.data))', ["--auto-cache", "1M"], "own, 1.0 MiB"),
        ("range(9).split(0.0, 0.5).shuffle()", [], "its whole input, if that must be streamed"),
        ('range(9).cache("store")', [], "holds an index of the elements on the disk"),
    ],
)
def test_the_memory_plan(pipec, body, options, line):
    assert line in explain(pipec, pipec.main(body), *options)["Memory"]


@pytest.mark.parametrize(
    "tail",
    [
        "map(x => x + 1).batch(2).to_device()",
        "map(x => arange(x)).padded_batch(2).prefetch()",
        "map(x => x + 1).cache().batch(2)",
        "take(20)",
        "window(2)",
        "distribute()",
    ],
)
def test_the_world_may_change_just_where_it_is_said_to(pipec, tail):
    program = pipec.main(f"range(99).distribute().{tail}")
    pipec("run", program, "--world", 2, "--rank", 0, "--take", 2, "--save-state", "state")
    result = pipec("run", program, "--world", 3, "--rank", 0, "--load-state", "state", status=None)
    assert result.returncode == 0 or "the world size may change only" in result.stderr
    resuming = explain(pipec, program)["Resuming"]
    assert ("The world size may change" in resuming) == (result.returncode == 0)


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is missing")
def test_graphviz_draws_the_stages_with_their_inputs(pipec):
    program = pipec.main(r"""
        zip(range(4), range(2).flat_map(x => range(x)))
          .map((a, b) => {"\"&amp;\\N": a + b}).batch(2)""")
    source = pipec("explain", program, "--dot").stdout
    drawn = subprocess.run(["dot", "-Tjson"], input=source, capture_output=True, text=True)
    assert (drawn.returncode, drawn.stderr) == (0, "")
    graph = json.loads(drawn.stdout)

    def texts(item):
        return [step["text"].strip() for step in item.get("_ldraw_", []) if "text" in step]

    nodes = {node["_gvid"]: node for node in graph["objects"] if "width" in node}
    edges = {"written": set(), "run": set()}
    for edge in graph["edges"]:
        ends = [nodes[edge[end]] for end in ("tail", "head")]
        names = [re.search("[a-z_]+", texts(node)[0])[0] for node in ends]
        edges[ends[0]["name"].split("0")[0]].add(" > ".join(names))
    shared = {"range > zip", "range > flat_map", "flat_map > zip"}
    assert edges["written"] == shared | {"zip > map", "map > batch", "batch > trainer"}
    assert edges["run"] == shared | {"zip > batch", "batch > prefetch", "prefetch > trainer"}
    assert {texts(node)[0] for node in nodes.values() if "dashed" in node.get("style", "")} == {
        "6. map, line 3",
        "7. prefetch, line 3",
    }
    assert [r'{"\"&amp;\\N": i64}', "8 bytes"] in map(texts, graph["edges"])
