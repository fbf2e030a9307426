"""flat_map, interleave and mix over elements: their order, identities and failures."""

import gzip

import pytest

LEVELS = ["-O0", "-O2"]


def interleave(datasets, cycle, block):
    """The order of tf.data."""
    waiting = [iter(dataset) for dataset in reversed(datasets)]
    slots = [None] * cycle
    outputs = []
    while waiting or any(slots):
        for index in range(cycle):
            if slots[index] is None and waiting:
                slots[index] = waiting.pop()
            for _ in range(block if slots[index] else 0):
                if (value := next(slots[index], None)) is None:
                    slots[index] = None
                    break
                outputs.append(value)
    return outputs


@pytest.fixture
def shards(tmp_path):
    """The records of 40 files of uneven lengths, every other one compressed."""
    records = [[f"{file:02}:{row:03}" for row in range(file * 37 % 90)] for file in range(40)]
    for file, rows in enumerate(records):
        data = "".join(rows).encode()
        (tmp_path / f"{file:02}.bin").write_bytes(gzip.compress(data) if file % 2 else data)
    return records


@pytest.mark.parametrize(("cycle", "block"), [(1, 1), (2, 3), (4, 1), (7, 2), (500, 2)])
def test_interleave_has_the_order_of_a_sequential_run(pipec, shards, cycle, block):
    arguments = ["-p", f"c={cycle}", "-p", f"b={block}"]
    program = pipec.main(
        "range(300).interleave(x => range(x * 100, x * 100 + x % 6), c, b)", "c: i64, b: i64"
    )
    expected = interleave([range(x * 100, x * 100 + x % 6) for x in range(300)], cycle, block)
    assert pipec.outputs_at_both_levels(program, *arguments) == expected

    program = pipec.main(
        'list_files("*.bin").interleave(p => fixed_records(p, 6), c, b)', "c: i64, b: i64"
    )
    expected = interleave(shards, cycle, block)
    assert pipec.outputs_at_both_levels(program, *arguments, "--epochs", 2) == 2 * expected
    assert pipec.outputs(program, *arguments, "--threads", 7, "--memory", "64K") == expected


def test_nesting_goes_to_any_depth(pipec):
    program = pipec.main(
        "range(6).flat_map(a => range(a).interleave("
        "b => range(b).flat_map(c => range(c).map(d => [a, b, c, d])), cycle_length = 2))"
    )
    expected = [
        row
        for a in range(6)
        for row in interleave(
            [[[a, b, c, d] for c in range(b) for d in range(c)] for b in range(a)], 2, 1
        )
    ]
    assert pipec.outputs_at_both_levels(program) == expected


def test_nested_readers_may_be_abandoned(pipec, shards):
    program = pipec.main(
        'range(30).flat_map(n => list_files("*.bin")'
        '.interleave(p => fixed_records(p, 6).map(r => r + "!"), 3).filter(r => r != "").take(n))'
    )
    rows = [row + "!" for row in interleave(shards, 3, 1)]
    expected = [row for n in range(30) for row in rows[:n]]
    assert pipec.outputs(program, "--threads", 7) == expected


def test_rows_outlive_their_instance(pipec):
    program = pipec.main("range(300).flat_map(x => from_slices(fill([2, 3], x))).shuffle()")
    assert sorted(pipec.outputs_at_both_levels(program)) == [[x // 2] * 3 for x in range(600)]


def test_an_endless_instance_is_left_at_once(pipec):
    program = pipec.main("range(3).repeat().interleave(x => range(x, x + 1).repeat(), 2)")
    assert pipec.outputs_at_both_levels(program, "--take", 5) == [0, 1, 0, 1, 0]


def test_draws_differ_by_parent_and_round_but_not_by_order(pipec):
    inner = "x => range(4).map(y => random_int(0, 1000000000000))"
    flat = pipec.outputs_at_both_levels(pipec.main(f"range(5).repeat(2).flat_map({inner})"))
    assert len(set(flat)) == 40
    woven = pipec.outputs(pipec.main(f"range(5).repeat(2).interleave({inner}, 3)"))
    assert woven == interleave([flat[i : i + 4] for i in range(0, 40, 4)], 3, 1)

    after = "range(5).repeat(2).flat_map(x => range(4)).map(y => random_int(0, 1000000000000))"
    assert len(set(pipec.outputs_at_both_levels(pipec.main(after)))) == 40


def test_each_instance_shuffles_in_its_own_way(pipec):
    program = pipec.main("range(4).flat_map(x => range(20).shuffle().batch(20))")
    orders = pipec.outputs_at_both_levels(program)
    assert len({tuple(order) for order in orders}) == 4


def test_mix_over_elements_chooses_as_over_a_list(pipec):
    listed = "mix([range(0, 90), range(1000, 1090), range(2000, 2090)], [0.5, 0.2, 0.3])"
    each = "mix([0, 1000, 2000], [0.5, 0.2, 0.3], x => range(x, x + 90))"
    expected = pipec.outputs(pipec.main(listed), "--epochs", 2)
    assert pipec.outputs_at_both_levels(pipec.main(each), "--epochs", 2) == expected


@pytest.mark.parametrize("level", LEVELS)
def test_an_error_names_the_record_after_its_file_is_closed(pipec, tmp_path, level):
    (tmp_path / "a.bin").write_bytes(bytes([1, 2, 3]))
    (tmp_path / "b.bin").write_bytes(gzip.compress(bytes([4, 5, 0, 6])))
    program = pipec.main(
        'range(1).flat_map(x => list_files("*.bin").interleave(p => fixed_records(p, 1)))'
        ".shuffle().map(r => 1 // decode_raw(r, u8[1])[0])"
    )
    assert "record 2 of 'b.bin'" in pipec.error("run", program, level, status=1)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    "body",
    [
        "map(x => x + abs(1 // (x - 2)) // 2).flat_map(x => range(x, x + 2))",
        "flat_map(x => range(x, x + 2 + abs(1 // (x - 2)) // 2))",
        "flat_map(x => range(x, x + 2, minimum(abs(x - 2), 1)))",
    ],
)
def test_an_element_that_opens_nothing_is_one_failure(pipec, body, level):
    result = pipec("run", pipec.main(f"range(4).{body}"), level, "--print", status=1)
    assert result.stdout.split() == list("0112")
    program = pipec.main(f"range(4).{body}.ignore_errors()")
    assert pipec.outputs(program, level) == [0, 1, 1, 2, 3, 4]
    assert pipec.report(program, level)["skipped"] == 1


@pytest.mark.parametrize("level", LEVELS)
def test_a_missing_source_is_raised_at_its_place_and_never_skipped(pipec, tmp_path, level):
    (tmp_path / "a.bin").write_text("xy")
    program = pipec.main(
        'from_slices(["a.bin", "gone.bin"]).flat_map(p => fixed_records(p, 1)).ignore_errors()'
    )
    result = pipec("run", program, level, "--print", status=1)
    assert result.stdout.split() == ['"x"', '"y"']
    assert "gone.bin" in result.stderr
    assert pipec.outputs(program, level, "--take", 2) == ["x", "y"]


@pytest.mark.parametrize("level", LEVELS)
def test_skips_are_carried_out_of_instances(pipec, level):
    program = pipec.main(
        "range(5).map(x => x + abs(1 // (x - 1)) // 2).ignore_errors()"
        ".interleave(x => range(x).map(y => 6 // (y - 2)).ignore_errors(), 2)"
    )
    assert pipec.report(program, level)["skipped"] == 3


RISKY = "map(x => x + abs(1 // (x % 10 - 7)) // 2)"


@pytest.mark.parametrize(
    "body",
    [
        "range(60).filter(x => x % 3 > 0).take_while(x => x < 40).enumerate()",
        "range(30).scan(1, (s, x) => (s * 3 + x, s))",
        "range(30).scan([1, 2], (s, x) => (s * 3 + x, s))",
        f"range(30).{RISKY}.ignore_errors()",
        "range(12).shuffle().flat_map(x => range(x % 5).shuffle())",
        f"range(14).{RISKY}.interleave(x => range(x, x + x % 5), 3, 2).ignore_errors()",
        'list_files("0[0-5].bin").interleave(p => fixed_records(p, 6).take(5), 2, 2)',
        "mix([0, 100, 200], [0.5, 0.2, 0.3], x => range(x, x + 15))",
    ],
)
@pytest.mark.parametrize("level", LEVELS)
def test_a_resumed_run_goes_on_exactly(pipec, shards, body, level):
    program = pipec.main(body)
    whole = pipec.outputs(program, "--epochs", 2)
    pieces = pipec.outputs(program, level, "--take", 1, "--save-state", "state")
    resume = [program, level, "--epochs", 2, "--load-state", "state", "--save-state", "state"]
    for threads, take in enumerate([1, 3, 4, 7, 11, 1000], start=1):
        pieces += pipec.outputs(*resume, "--take", take, "--threads", threads)
    assert pieces == whole


@pytest.mark.parametrize("operator", ["flat_map(f)", "interleave(f, 2)"])
def test_resuming_does_not_open_the_files_that_are_done(pipec, shards, operator):
    program = pipec.write(
        f"""
        fn f(path) {{ fixed_records(path, 6) }}
        pipeline main() {{ list_files("*.bin").{operator} }}
        """
    )
    total = sum(map(len, shards))
    pipec("run", program, "-O0", "--take", total - 5, "--save-state", "state")
    report = pipec.report(program, "-O0", "--load-state", "state")
    assert report["outputs"] == 5
    assert report["files_read"] <= 2
