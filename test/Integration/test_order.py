"""The operators of order and extent: what they yield, what they read, and what they refuse."""

import gzip
import json
import shutil
from collections import Counter

import pytest
from harness import parameters

# The same numbers from a source that can be addressed, and from one that only streams.
SOURCES = {"addressed": "range(n)", "streamed": "range(n).filter(x => x >= 0)"}
DRAW = "map(x => (x, random_int(0, 1000000000)))"


def batches(items, size):
    return [items[start : start + size] for start in range(0, len(items), size)]


MODELS = {
    ".take(3)": lambda xs: xs[:3],
    ".take(-1).skip(0)": lambda xs: xs,
    ".take(0)": lambda xs: [],
    ".skip(3)": lambda xs: xs[3:],
    ".skip(-1)": lambda xs: [],
    ".skip(9223372036854775807)": lambda xs: [],
    ".shard(3, 2)": lambda xs: xs[2::3],
    ".shard(9223372036854775807, 4)": lambda xs: xs[4:5],
    ".repeat(3)": lambda xs: xs * 3,
    ".repeat(0)": lambda xs: [],
    ".repeat(-1).skip(5).take(30)": lambda xs: (xs * 35)[5:35],
    ".repeat().shard(4, 1).batch(3).take(4)": lambda xs: batches((xs * 48)[1::4], 3)[:4],
    ".skip(1).repeat(2).repeat(2).take(100)": lambda xs: xs[1:] * 4,
    ".batch(4).repeat(2).shard(2, 0)": lambda xs: (batches(xs, 4) * 2)[::2],
    ".concatenate(range(100, 103)).skip(2).shard(2, 1)": lambda xs: [*xs, 100, 101, 102][3::2],
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_index_operators_are_list_operations(pipec, source):
    program = pipec.write(
        "".join(f"pipeline p{i}(n: i64) {{ {source}{tail} }}\n" for i, tail in enumerate(MODELS))
    )
    for level, lengths in [("-O0", [11]), ("-O2", [0, 11])]:
        pipec("build", program, level, "-o", "all.so")
        for index, (tail, model) in enumerate(MODELS.items()):
            for n in lengths:
                found = pipec.outputs("all.so", "--pipeline", f"p{index}", *parameters(n=n))
                assert found == model(list(range(n))), (level, tail, n)


@pytest.mark.parametrize(
    "tail",
    [
        ".shuffle().repeat(3).shuffle().shard(2, 1)",
        ".batch(4).shuffle().skip(1)",
        ".concatenate(range(5)).shuffle().distribute()",
    ],
)
def test_addressing_changes_no_order(pipec, tail):
    programs = "".join(f"pipeline {key}(n: i64) {{ {s}{tail} }}\n" for key, s in SOURCES.items())
    call = (pipec.write(programs), "-p", "n=23", "--epochs", 2, "--rank", 1, "--world", 3)
    addressed, streamed = (pipec.outputs(*call, "--pipeline", key) for key in SOURCES)
    assert addressed == streamed != []


def test_a_stage_can_be_asked_for_the_same_rows_many_times_over(pipec):
    rounds = {
        ".batch(2)": [[0, 1], [2, 3]],
        ".batch(4)": [[0, 1, 2, 3]],
        ".batch(3)": [[0, 1, 2], [3]],
        ".batch(3, drop_remainder = true)": [[0, 1, 2]],
        ".batch(1).batch(2)": [[[0], [1]], [[2], [3]]],
        ".padded_batch(3)": [[0, 1, 2], [3]],
        ".window(2)": [[0, 1], [2, 3]],
        ".enumerate(1).skip(2)": [[3, 2], [4, 3]],
        ".map(x => -x).cache()": [0, -1, -2, -3],
        ".take(1).concatenate(range(7, 8))": [0, 7],
    }
    text = (f"pipeline p{i}() {{ range(4){tail}.repeat(5) }}\n" for i, tail in enumerate(rounds))
    pipec("build", pipec.write("".join(text)), "-o", "all.so")
    for index, (tail, one) in enumerate(rounds.items()):
        assert pipec.outputs("all.so", "--pipeline", f"p{index}") == one * 5, tail


def test_each_epoch_and_round_has_its_own_order_and_draws(pipec):
    program = pipec.main(f"range(40).shuffle().{DRAW}.repeat(2).repeat(2)")
    outputs = pipec.outputs_at_both_levels(program, "--epochs", 2, "--threads", 1)
    assert outputs == pipec.outputs(program, "--epochs", 2, "--threads", 4)
    orders = [tuple(x for x, _ in part) for part in batches(outputs, 40)]
    assert [sorted(order) for order in orders] == [list(range(40))] * 8
    assert len(set(orders)) == 8
    assert len({draw for _, draw in outputs}) == 320


def test_a_map_draws_the_same_on_either_side_of_a_repeat(pipec):
    above = pipec.outputs(pipec.main(f"range(3).{DRAW}.repeat(4)"), "-O0")
    assert above == pipec.outputs_at_both_levels(pipec.main(f"range(3).repeat(4).{DRAW}"))


def test_equal_inputs_of_a_concatenation_draw_apart(pipec):
    outputs = pipec.outputs_at_both_levels(pipec.main(f"range(5).concatenate(range(5)).{DRAW}"))
    assert len({draw for _, draw in outputs}) == 10


def test_a_billion_are_shuffled_in_little_memory(pipec):
    program = pipec.main("range(1000000000).shuffle().repeat().skip(5000000000).take(5)")
    assert len(set(pipec.outputs_at_both_levels(program, "--memory", "64K"))) == 5


@pytest.mark.parametrize(
    ("tail", "rows"),
    [
        (".shuffle().take(7)", 7),
        (".skip(990)", 10),
        (".shard(100, 3)", 10),
        (".shuffle().distribute()", 250),
        (".repeat(3).shuffle().take(7)", 7),
        (".batch(5).shuffle().take(2)", 10),
        ('.concatenate(fixed_records("data", 8)).shuffle(50).take(9)', 9),
    ],
)
def test_only_what_is_delivered_is_read(pipec, tail, rows):
    (pipec.folder / "data").write_bytes(bytes(8000))
    program = pipec.main(f'fixed_records("data", 8){tail}')
    assert pipec.report(program, "--rank", 1, "--world", 4)["bytes_read"] == 8 * rows


def test_references_to_several_sources_are_read_from_the_right_one(pipec):
    for name in "abc":
        (pipec.folder / name).write_text("".join(f"{name}{i}" for i in range(9)))
    (pipec.folder / "z").write_bytes(gzip.compress(b"z0z1"))
    joined = 'fixed_records("a", 2)' + "".join(
        f'.concatenate(fixed_records("{name}", 2)).shuffle()' for name in "bcz"
    )
    outputs = pipec.outputs_at_both_levels(pipec.main(joined))
    assert sorted(outputs) == [f"{name}{i}" for name in "abc" for i in range(9)] + ["z0", "z1"]


def test_a_failure_after_a_concatenation_names_its_own_source(pipec):
    program = pipec.main("range(1, 3).concatenate(range(5, -1, -1)).map(x => 6 // x)")
    assert "error: element 0 of the range: " in pipec.error("run", program, status=1)


def on_ranks(pipec, program, world, *arguments):
    return [
        pipec.outputs_at_both_levels(program, "--rank", rank, "--world", world, *arguments)
        for rank in range(world)
    ]


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
@pytest.mark.parametrize(
    ("remainder", "five_on_two", "two_on_five"),
    [
        ("drop", [[0, 2], [1, 3]], [[]] * 5),
        ("uneven", [[0, 2, 4], [1, 3]], [[0], [1], [], [], []]),
        ("pad", [[0, 2, 4], [1, 3, 100]], [[0], [1], [100], [101], [100]]),
    ],
)
def test_distribute_deals_with_the_remainder(pipec, source, remainder, five_on_two, two_on_five):
    body = (
        f'{source}.distribute("{remainder}").map(x => if is_padding() {{ x + 100 }} else {{ x }})'
    )
    program = pipec.main(body, "n: i64")
    assert on_ranks(pipec, program, 2, "-p", "n=5") == five_on_two
    assert on_ranks(pipec, program, 5, "-p", "n=2") == two_on_five


def test_fewer_files_than_ranks_give_equal_steps(pipec):
    for name in "ab":
        (pipec.folder / f"{name}.bin").write_text(name * 5)
    program = pipec.main(
        'list_files("*.bin").shuffle().repeat().distribute()'
        ".interleave(p => fixed_records(p, 1), 2).batch(4).take(6)"
    )
    assert [len(steps) for steps in on_ranks(pipec, program, 3)] == [6, 6, 6]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("range(9).distribute().filter(x => x > 2)", "filter"),
        ("range(9).shuffle().skip(3)", "split"),
        ("range(2).distribute()", "yields nothing: it has 2 elements for 3 ranks"),
    ],
)
def test_a_likely_mistake_gets_a_warning(pipec, body, words):
    stderr = pipec("run", pipec.main(body), "--rank", 0, "--world", 3).stderr
    assert any("warning" in line and words in line for line in stderr.splitlines()), stderr


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_split_parts_its_input_whatever_the_seed_and_epoch(pipec, source):
    program = pipec.main(f"{source}.split(a, b)", "n: i64 = 2000, a: f64, b: f64")
    train = pipec.outputs_at_both_levels(program, *parameters(a=0, b=0.8))
    held = pipec.outputs(program, *parameters(a=0.8, b=1), "--seed", 5, "--epochs", 2)
    assert held == sorted(set(range(2000)) - set(train)) * 2
    assert len(train) == pytest.approx(1600, abs=90)


def test_split_moves_no_file_when_one_is_added_or_the_root_moves(pipec):
    def names(root):
        paths = pipec.outputs_at_both_levels(program, "-p", f"root={root}")
        return {"/".join(path.split("/")[-2:]) for path in paths}

    for index in range(60):
        path = pipec.folder / "old" / f"class{index % 3}" / f"{index}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    shutil.copytree(pipec.folder / "old", pipec.folder / "new")
    (pipec.folder / "new/class0/!.jpg").touch()
    program = pipec.main("image_folder(root).split(0.0, 0.5).map(s => s.path)", "root: string")
    before = names("old")
    assert 15 < len(before) < 45
    assert names(f"{pipec.folder}/new/") - {"class0/!.jpg"} == before


def test_mix_follows_its_weights_and_ends_with_an_input(pipec):
    program = pipec.main("mix([range(3000), range(-1, -9999, -1), range(5, 6)], [3.0, 1.0, 0.0])")
    outputs = pipec.outputs_at_both_levels(program)
    assert [x for x in outputs if x >= 0] == list(range(3000))
    others = [x for x in outputs if x < 0]
    assert others == list(range(-1, -1 - len(others), -1))
    assert len(others) == pytest.approx(1000, abs=180)
    assert outputs != pipec.outputs(program, "--seed", 1)


def test_the_first_of_a_shuffle_is_uniform_over_epochs(pipec):
    program = pipec.main("range(6000).shuffle().take(1).map(x => x // 600)")
    counts = Counter(pipec.outputs(program, "--epochs", 2000))
    assert sum((counts[tenth] - 200) ** 2 / 200 for tenth in range(10)) < 34  # p = 0.0001


def test_skipped_rows_are_counted_through_the_operators_below(pipec):
    sound = "range(9).map(x => 8 // (x % 4)).ignore_errors()"
    for tail, skipped in [
        (".repeat(3).batch(4)", 9),
        (".shuffle().split(0.0, 0.5)", 3),
        (".concatenate(range(2)).shuffle(3)", 3),
        (".take(3)", 1),
    ]:
        for level in ("-O0", "-O2"):
            stdout = pipec("run", pipec.main(sound + tail), level, "--json").stdout
            assert json.loads(stdout)["skipped"] == skipped, (tail, level)


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("range(3).repeat(-n).shuffle()", 1, "never ends; shuffle before repeat()"),
        ("range(3).shard(2, n)", 2, "must be less than the 2 shards, but is 2"),
        ("range(3).shard(n - 2, 0)", 2, "must be at least 1, but is 0"),
        ("range(3).split(0.5, f64(n))", 2, "must be from 0.5 to 1, but is 2"),
        ("mix([range(3), range(3)], [1.0, -f64(n)])", 2, "not negative, but has -2"),
        ("mix([range(3), range(3)], [0.0, f64(n - 2)])", 2, "a weight above 0"),
    ],
)
def test_a_bad_argument_is_named(pipec, body, status, words):
    stderr = pipec.error("run", pipec.main(body, "n: i64 = 2"), status=status)
    assert "program.pipe:2:" in stderr
    assert words in stderr


# These came from a separate program, written to the definitions in docs/runtime.md.
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("range(4).shuffle().repeat(3)", [2, 3, 0, 1, 1, 3, 0, 2, 1, 2, 0, 3]),
        ("range(16).split(0.0, 0.5)", [1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 14]),
        ("range(6).concatenate(range(6, 12)).split(0.0, 0.5)", [0, 3, 5, 6]),
        ("mix([range(9), range(10, 19)], [1.0, 1.0]).take(8)", [10, 11, 0, 1, 2, 3, 12, 4]),
    ],
)
def test_the_streams_of_seed_42_are_fixed(pipec, body, expected):
    assert pipec.outputs(pipec.main(body), "--seed", 42) == expected


def test_short_rounds_of_a_stream_are_not_computed_again(pipec):
    program = pipec.main("range(3).filter(x => x > 0).repeat().take(20000).batch(10000)")
    assert pipec.outputs(program) == [[1, 2] * 5000] * 2
    assert pipec.report(program)["tasks"] < 200
