"""Rows that are far larger than the recent ones, or than they look, keep the budget."""

import gzip

import pytest
from records import put, tar

MIB = 1 << 20
BUDGET = 32 * MIB
LARGE = 6_000_000
# Beside the tolerated excess, each of two threads may hold a usual chunk twice over and a row.
BOUND = BUDGET + 8 * MIB + 2 * (2 * MIB + LARGE)
OWN_BOUNDS = {
    # A batch's first row takes the room of both: in each thread's job, and in one on demand.
    "batch": BUDGET + 8 * MIB + 3 * 2 * LARGE,
    # A shuffle's buffer comes on top.
    "shuffled": BOUND + 2 * LARGE,
}
TIGHT = ("--memory", BUDGET, "--threads", 2, "--digest")

ROWS = f"range(2040).map(i => fill([if i < 2000 {{ 10 }} else {{ {LARGE} }}], u8(i)))"
BODIES = {
    "map": ROWS,
    "filter": f"{ROWS}.filter(t => t[0] % 3 != 0)",
    "shuffled": f"{ROWS}.filter(t => t[0] % 3 != 0).shuffle(2).ignore_errors()",
    "batch": f"{ROWS}.batch(2)",
    "padded": f"{ROWS}.padded_batch(2)",
    "buckets": f"{ROWS}.bucket_by_length(t => len(t), [100], [2, 1])",
    "nested": f"range(2).flat_map(n => {ROWS})",
    "repeated": f"{ROWS}.repeat(2)",
    "zipped": f"zip({ROWS}, range(5000))",
    "scanned": "range(2040).scan(0, (n, i) => "
    f"(n + i, fill([if i < 2000 {{ 10 }} else {{ {LARGE} }}], u8(n))))",
    "in memory": f"{ROWS}.cache()",
    "on disk": f'{ROWS}.cache("store")',
}


def assert_kept(pipec, program, *options, bound=BOUND):
    plain = pipec.report(program, "-O0", "--digest", *options)
    tight = pipec.report(program, *TIGHT, *options)
    assert (tight["digest"], tight["outputs"]) == (plain["digest"], plain["outputs"])
    assert tight["peak_buffer_bytes"] <= bound


@pytest.mark.parametrize("name", BODIES)
def test_results_that_jump(pipec, name):
    bound = OWN_BOUNDS.get(name, BOUND)
    assert_kept(pipec, pipec.main(BODIES[name]), "--cache-memory", "1M", bound=bound)


@pytest.mark.parametrize("order", ["", ".shuffle(1)", '.skip(1).map(s => s + "!")'])
def test_records_that_jump(pipec, order):
    put(pipec, "a", b"short\n" * 3000 + (b"x" * LARGE + b"\n") * 24)
    assert_kept(pipec, pipec.main(f'text_lines("a"){order}'))


def test_a_state_is_the_same_after_a_jump(pipec):
    program = pipec.main(BODIES["shuffled"])
    rests = []
    for options in (("--digest",), TIGHT):
        pipec("run", program, "--take", 1340, "--save-state", "state", *options)
        rests.append(pipec.digest(program, "--load-state", "state"))
    assert rests[0] == rests[1]


def test_a_row_over_the_budget_fails_in_its_place(pipec):
    body = "range(3000).map(i => fill([if i < 2990 { 1 } else { 50000000 }], u8(1)))"
    result = pipec("run", pipec.main(body), "--print", "--memory", BUDGET, status=1)
    assert len(result.stdout.splitlines()) == 2990
    assert "needs 47.7 MiB, which is more than the memory budget" in result.stderr


SAMPLE = [("bin", "x" * 200_000), ("cls", "7")]
HOLDERS = ["shuffle()", "shuffle(300)", "window(300)", "padded_batch(300)", "ragged_batch(300)"]
SPARSE = {
    "filter": 'text_lines("rows").filter(s => len(s) < 9)',
    "members": 'webdataset("shard", ["cls"]).map(s => s.cls)',
    "slices": "range(300).map(x => fill([500, 1000], u8(x))).unbatch().shard(500, 0)",
    "nested": 'range(300).flat_map(x => text_lines("rows").take(1))',
}


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("rows", SPARSE)
def test_small_rows_do_not_keep_large_blocks_alive(pipec, rows, holder):
    if rows == "members":
        members = [(f"{n}.{field}", text) for n in range(300) for field, text in SAMPLE]
        put(pipec, "shard", gzip.compress(tar(members), 1))
    elif rows != "slices":
        put(pipec, "rows", gzip.compress(b"short\n" + (b"x" * 999 + b"\n") * 300, 1) * 300)
    program = pipec.main(f"{SPARSE[rows]}.{holder}")
    tight = pipec.report(program, "--memory", "16M", "--threads", 2, "--digest")
    assert tight["digest"] == pipec.digest(program)
    assert tight["peak_buffer_bytes"] <= 28 * MIB


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_window_does_not_keep_the_one_before_it_alive(pipec, level):
    body = "range(100000).map(x => fill([5000 + x % 2], u8(x))[:5000]).window(3, 1)"
    report = pipec.report(pipec.main(body), level, "--memory", "4G", "--threads", 2)
    assert report["outputs"] == 99998
    # The rows alone have 477 MiB. The tuner may deepen each of two queues to 80 MiB a thread.
    assert report["peak_buffer_bytes"] <= (2 * 160 + 24) * MIB


@pytest.mark.parametrize(
    ("body", "content", "message"),
    [
        (
            'jsonl("a", {a: i64})',
            b'{"a": 1, "b": [0' + b",0" * 3_000_000 + b"]}",
            "this JSON needs",
        ),
        ('csv("a", {a: u8[?]})', b'a\n"[0' + b",0" * 3_000_000 + b']"', "this list needs"),
        ('from_slices(["a"]).map(s => lookup(s, "a"))', b"a\n" * 3_000_000, "vocabulary 'a', so"),
        (
            'range(2).map(x => resize(fill([9000, 1, 3], u8(x)), [1, 9000], method = "bicubic"))',
            b"",
            "this resize needs",
        ),
        ("range(30000).interleave(x => range(x, x + 3), 30000)", b"", "are open at once"),
    ],
    ids=["json", "csv", "vocabulary", "resize", "instances"],
)
def test_temporaries_that_cannot_fit_are_refused(pipec, body, content, message):
    put(pipec, "a", gzip.compress(content, 1))
    error = pipec.error("run", pipec.main(body), "--memory", BUDGET, status=1)
    assert message in error
    assert "memory budget of 32.0 MiB" in error
