"""The operators that regroup elements, and the sources of slices and files."""

import itertools

import pytest
from harness import parameters

SEQUENCES = "range(n).map(x => arange(x * 7 % 11) + x)"


def sequences(count):
    return [list(range(x, x + x * 7 % 11)) for x in range(count)]


def groups(items, size):
    return [items[start : start + size] for start in range(0, len(items), size)]


def padded(rows, pad=0):
    width = max(map(len, rows))
    return [row + [pad] * (width - len(row)) for row in rows]


def bucketed(rows, boundaries, sizes):
    buckets, batches = [[] for _ in sizes], []
    for row in rows:
        index = sum(len(row) >= boundary for boundary in boundaries)
        buckets[index].append(row)
        if len(buckets[index]) == sizes[index]:
            batches.append(padded(buckets[index]))
            buckets[index] = []
    return batches + [padded(bucket) for bucket in buckets if bucket]


def ragged(rows):
    offsets = [0, *itertools.accumulate(map(len, rows))]
    return {"values": flat(rows), "offsets": offsets}


def flat(rows):
    return list(itertools.chain.from_iterable(rows))


def full(batches, size):
    return [batch for batch in batches if len(batch) == size]


MODELS = {
    "padded_batch(7, pad = -1)": lambda rows: [padded(g, -1) for g in groups(rows, 7)],
    "padded_batch(7, drop_remainder = true)": lambda rows: full(
        [padded(g) for g in groups(rows, 7)], 7
    ),
    "ragged_batch(6)": lambda rows: [ragged(g) for g in groups(rows, 6)],
    "bucket_by_length(v => len(v), [3, 10], [5, 3, 40])": lambda rows: bucketed(
        rows, [3, 10], [5, 3, 40]
    ),
    "unbatch()": flat,
    "pack(13)": lambda rows: full(groups(flat(rows), 13), 13),
    "pack(2)": lambda rows: full(groups(flat(rows), 2), 2),
}


@pytest.mark.parametrize("operator", MODELS)
def test_sequences_at_any_level_thread_count_and_chunking(pipec, operator):
    program = pipec.main(f"{SEQUENCES}.{operator}", "n: i64")
    for count in (0, 1, 3001):
        expected = MODELS[operator](sequences(count))
        assert pipec.outputs_at_both_levels(program, *parameters(n=count)) == expected
    for options in (("--threads", 4), ("--threads", 1, "--memory", "64K")):
        assert pipec.outputs(program, *parameters(n=count), *options) == expected


@pytest.mark.parametrize("operator", MODELS)
def test_a_resumed_run_continues_the_stream(pipec, operator):
    run = (pipec.main(f"{SEQUENCES}.{operator}", "n: i64"), *parameters(n=200))
    expected = MODELS[operator](sequences(200))
    for stop in (1, 11, len(expected) - 2, len(expected) - 1):
        head = pipec.outputs(*run, "--take", stop, "--save-state", "state", "--memory", "16K")
        assert head + pipec.outputs(*run, "--load-state", "state") == expected


@pytest.mark.parametrize("source", ["range(n)", "range(n).batch(3).unbatch()"])
def test_windows_overlap_touch_or_leave_gaps(pipec, source):
    program = pipec.main(f"{source}.window(size, shift)", "n: i64, size: i64, shift: i64")
    for size, shift in ((1, 1), (5, 2), (4, 4), (3, 7), (2, 400), (900, 1), (901, 1)):
        run = (program, *parameters(n=900, size=size, shift=shift))
        expected = [list(range(at, at + size)) for at in range(0, 901 - size, shift)]
        assert pipec.outputs_at_both_levels(*run) == expected
        assert pipec.outputs(*run, "--memory", "64K") == expected


def test_a_gap_between_windows_is_not_read(pipec):
    program = pipec.main("range(1000000000000).window(2, shift = 400000000000)")
    assert pipec.outputs(program) == [[x, x + 1] for x in (0, 4 * 10**11, 8 * 10**11)]


def test_every_axis_is_padded_and_each_field_with_its_own_value(pipec):
    program = pipec.main("""
        range(1, 3).map(x => {m: fill([x, 3 - x], f32(x)), v: arange(x), id: x})
          .padded_batch(2, pad = {m: 0.5, v: -1, id: 0})""")
    assert pipec.outputs_at_both_levels(program) == [
        {"m": [[[1, 1], [0.5, 0.5]], [[2, 0.5], [2, 0.5]]], "v": [[0, -1], [0, 1]], "id": [1, 2]}
    ]


def test_strings_are_regrouped(pipec):
    words = 'from_slices(["a", "bb", "", "dddd", "e"]).batch(3)'
    for operator, expected in {
        'padded_batch(2, pad = "-")': [[["a", "bb", ""], ["dddd", "e", "-"]]],
        "ragged_batch(2)": [{"values": ["a", "bb", "", "dddd", "e"], "offsets": [0, 3, 5]}],
        "pack(2)": [["a", "bb"], ["", "dddd"]],
        "unbatch().window(4, shift = 1)": [["a", "bb", "", "dddd"], ["bb", "", "dddd", "e"]],
    }.items():
        assert pipec.outputs_at_both_levels(pipec.main(f"{words}.{operator}")) == expected


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("range(1, 4).map(x => arange(x)).window(2)", "element 1 of the range has [1], but"),
        ("range(1, 4).map(x => fill([x, x], 0)).ragged_batch(2)", "after the first axis"),
        ("range(2, 4).map(x => (arange(x), arange(x * x))).unbatch()", "has [4], in element 2"),
        ("range(9).map(x => arange(x)).pack(1000000000000)", "a pack of 1000000000000 values"),
    ],
)
def test_shapes_that_do_not_fit_are_named(pipec, body, message):
    for level in ("-O0", "-O2"):
        error = pipec.error("run", pipec.main(body), level, "--print", status=1)
        assert "program.pipe:2:" in error
        assert message in error


def test_wrong_buckets_blame_their_parameter(pipec):
    program = pipec.main(
        "range(9).map(x => arange(x)).bucket_by_length(v => len(v), bounds, sizes)",
        "bounds: i64[?], sizes: i64[?]",
    )
    for bounds, sizes, message in (
        ("[5,5]", "[1,1,1]", "must increase"),
        ("[5]", "[1]", "must have 2 sizes"),
        ("[5]", "[1,0]", "must be at least 1"),
    ):
        assert message in pipec.error(
            "run", program, *parameters(bounds=bounds, sizes=sizes), status=2
        )


FAILS_AT_FOUR = "range(8).map(x => arange(2) + x + 1 // ((x - 4) * 99) // 99)"
SOUND = [[x - (x < 4), x + 1 - (x < 4)] for x in range(8) if x != 4]


@pytest.mark.parametrize(
    ("operator", "before", "ignoring"),
    [
        ("padded_batch(3)", [SOUND[:3]], [SOUND[:3], SOUND[5:]]),
        ("window(2, shift = 3)", [SOUND[:2]], [SOUND[:2], SOUND[5:]]),
        ("unbatch()", flat(SOUND[:4]), flat(SOUND)),
        ("pack(3)", groups(flat(SOUND), 3)[:2], groups(flat(SOUND), 3)[:4]),
        ("bucket_by_length(v => len(v), [9], [3, 1])", [SOUND[:3]], groups(SOUND, 3)),
    ],
)
def test_a_failure_has_its_place(pipec, operator, before, ignoring):
    program = pipec.main(f"{FAILS_AT_FOUR}.{operator}")
    for level in ("-O0", "-O2"):
        printed = pipec("run", program, level, "--print", status=1).stdout
        assert printed.replace(" ", "").split() == [str(x).replace(" ", "") for x in before]
    program = pipec.main(f"{FAILS_AT_FOUR}.{operator}.ignore_errors()")
    assert pipec.outputs_at_both_levels(program) == ignoring
    assert pipec.report(program)["skipped"] == 1


@pytest.mark.parametrize("operator", [*MODELS, "window(2, shift = 5)", "window(3, shift = 1)"])
def test_skips_upstream_are_all_counted(pipec, operator):
    source = "range(50).map(x => arange(2 + x // 99) + 9 // (x % 7)).ignore_errors()"
    assert pipec.report(pipec.main(f"{source}.{operator}"))["skipped"] == 8


@pytest.mark.parametrize("operator", ["unbatch()", "pack(1)", "window(1)"])
def test_each_part_draws_for_itself(pipec, operator):
    program = pipec.main(f"range(40).batch(4).{operator}.map(x => random_int(0, 1000000000))")
    draws = pipec.outputs_at_both_levels(program)
    assert len(set(draws)) == len(draws) >= 10


def test_slices_of_a_record_can_be_shuffled(pipec):
    program = pipec.main("from_slices({a: a, b: [[1, 2], [3, 4], [5, 6]]}).shuffle()", "a: i64[?]")
    outputs = pipec.outputs_at_both_levels(program, *parameters(a="[0,1,2]"))
    assert sorted(outputs, key=lambda x: x["a"]) == [
        {"a": a, "b": [2 * a + 1, 2 * a + 2]} for a in range(3)
    ]
    pipec.error("run", program, *parameters(a="[0,1]"), status=1)


@pytest.fixture
def notes(tmp_path):
    for index in range(12):
        path = tmp_path / "notes" / f"part{index % 2}" / f"{index:02}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"note {index}")
    return tmp_path / "notes"


def test_files_take_globs_ranges_and_lists(pipec, notes):
    program = pipec.main('files(["notes/part1/0[13].txt", "notes/part{0..1}/1*"])')
    assert pipec.outputs_at_both_levels(program) == [
        {"path": f"notes/part{i % 2}/{i:02}.txt", "data": f"note {i}"} for i in (1, 3, 10, 11)
    ]
    assert "no file matches 'notes/*.jpg'" in pipec.error(
        "run", pipec.main('list_files("notes/*.jpg")'), status=1
    )


def test_files_open_in_a_nested_dataset(pipec, notes):
    program = pipec.main('list_files("notes/*").flat_map(p => files(p + "/*")).map(f => f.data)')
    expected = [f"note {i}" for i in (*range(0, 12, 2), *range(1, 12, 2))]
    assert pipec.outputs_at_both_levels(program) == expected


@pytest.mark.parametrize("scalar", ["u8", "u16", "u32"])
def test_unsigned_fields_are_padded(pipec, scalar):
    rows = f"range(1, 3).map(x => {scalar}(arange(x)))"
    for batching in ("padded_batch(2", "bucket_by_length(v => len(v), [9], [2, 2]"):
        program = pipec.main(f"{rows}.{batching}, pad = 200)")
        assert pipec.outputs_at_both_levels(program) == [[[0, 200], [0, 1]]]


def test_unsigned_values_keep_their_type_as_slices_and_states(pipec):
    program = pipec.main("from_slices(u8([200, 1])).scan(u8(250), (s, x) => (s + x, (s, x)))")
    assert pipec.outputs_at_both_levels(program) == [[250, 200], [194, 1]]


def test_files_of_one_name_in_several_folders_are_split_alike_in_each_form(pipec):
    for folder in range(12):
        (pipec.folder / "data" / str(folder)).mkdir(parents=True)
        (pipec.folder / "data" / str(folder) / "same.bin").write_text("x")
    listed = 'list_files("data/*/same.bin")'
    part = pipec.outputs(pipec.main(f"{listed}.split(0.0, 0.5)"))
    assert 0 < len(part) < 12
    nested = f"{listed}.flat_map(p => files(p)).split(0.0, 0.5).map(f => f.path)"
    assert pipec.outputs(pipec.main(nested)) == part


def test_a_split_of_files_survives_a_move_and_a_new_file(pipec, notes):
    program = pipec.main("files(glob).split(0.0, 0.5).map(f => f.data)", "glob: string")
    part = pipec.outputs(program, *parameters(glob="notes/*/*"))
    assert 0 < len(part) < 12
    moved = notes.rename(notes.parent / "elsewhere")
    (moved / "part0" / "0.txt").write_text("new")
    again = pipec.outputs(program, *parameters(glob=f"{moved}/*/*"))
    assert [note for note in again if note != "new"] == part
