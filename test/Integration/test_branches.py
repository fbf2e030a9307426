"""The inputs of zip, mix and concatenate work at the same time, and yield what they would in turn.

`together` and `meeting` of plugin.c return only once three callers have come, and each branch here
has one, so a run ends only if its three branches overlap.
"""

import gzip

import pytest
from harness import BUILD

PLUGIN = ("--plugin", BUILD / "lib" / "libtest-plugin.so")
DECLARATIONS = """
extern pure fn together(x: i64) -> i64; extern source meeting(n: i64, instances: i64) -> i64
extern source rows(n: i64) -> i64; extern source live(n: i64) -> i64
"""
BRANCHES = [
    "range(1).map(together)",
    "range(1).map(together).batch(2)",
    "range(1).filter(x => together(x) == 0)",
    "range(1).scan(0, (s, x) => (s, together(x)))",
    "range(1).flat_map(x => range(together(x) + 1))",
    "meeting(1, 3)",
    "meeting(1, 3).enumerate()",
    "meeting(1, 3).shuffle(4).batch(2)",
    "meeting(1, 3).repeat(2).skip(1)",
]


def program(pipec, body):
    return pipec.write(f"{DECLARATIONS}pipeline main() {{ {body} }}\n"), *PLUGIN


@pytest.mark.parametrize("branch", BRANCHES)
def test_the_inputs_of_a_zip_overlap(pipec, branch):
    call = program(pipec, f"let d = {branch}; zip(d, d, d)")
    assert len(pipec.outputs(*call, "--threads", 1)) == 1


@pytest.mark.parametrize("branch", BRANCHES[2:])
def test_the_inputs_of_a_mix_start_before_they_are_drawn(pipec, branch):
    call = program(pipec, f"let d = {branch}; mix([d, d, d], [1.0, 1.0, 1.0])")
    assert pipec.outputs(*call, "--threads", 1)


def test_batches_of_ordered_calls_overlap(pipec):
    source = """
        extern fn together(x: i64) -> i64
        fn calls() { range(4).map(together).batch(4) }
        pipeline main() { zip(calls(), calls(), calls()) }
        """
    assert pipec.outputs(pipec.write(source), *PLUGIN, "--threads", 1) == [[[0, 1, 2, 3]] * 3]


@pytest.mark.parametrize("join", ["mix([d, d], [1.0, 1.0])", "d.concatenate(d)"])
def test_the_blocking_maps_of_merged_inputs_overlap(pipec, join):
    # Whichever input is first, its two rows need a third caller.
    call = program(pipec, f"let d = range(2).map(together); {join}")
    assert pipec.outputs(*call, "--threads", 1, "--seed", 1)


@pytest.mark.parametrize("tail", ["", ".enumerate()", ".filter(x => x > 0)"])
def test_the_next_input_of_concatenate_opens_during_the_one_before(pipec, tail):
    call = program(pipec, f"let d = meeting(2, 2){tail}; d.concatenate(d)")
    outputs = pipec.outputs(*call, "--threads", 1)
    assert outputs
    assert outputs == outputs[: len(outputs) // 2] * 2


def test_an_input_that_a_mix_never_draws_is_not_opened(pipec):
    call = program(pipec, "mix([rows(2), rows(2).enumerate().map((i, x) => x)], [1.0, 0.0])")
    assert pipec("run", *call).stderr.count("[open]") == 1


@pytest.mark.parametrize(
    "join",
    [
        "zip(a, b, c)",
        "zip(a, c.take(700)).repeat(2).skip(650)",
        "mix([a, b, c], [0.5, 0.3, 0.2])",
        "a.concatenate(b).concatenate(c).shard(3, 1)",
    ],
)
def test_overlap_changes_no_output(pipec, join):
    (pipec.folder / "bytes.gz").write_bytes(gzip.compress(bytes(range(250)) * 8))
    call = program(
        pipec,
        f"""let a = range(3000).filter(x => random_uniform() < 0.7)
        let b = rows(1500).scan(0, (s, x) => (s + x, s)).shuffle(9)
        let c = fixed_records("bytes.gz", 2).map(r => i64(decode_raw(r, u16[1])[0])).shuffle(5)
        {join}""",
    )
    call = (*call, "--epochs", 2)
    outputs = pipec.outputs_at_both_levels(*call)
    assert pipec.outputs(*call, "--take", 333, "--save-state", "state") == outputs[:333]
    assert pipec.outputs(*call, "--load-state", "state", "--threads", 3) == outputs[333:]


@pytest.mark.parametrize("tail", ["", ".enumerate()"])
def test_a_live_input_is_not_waited_for_beyond_the_shortest(pipec, tail):
    call = program(pipec, f"zip(live(3){tail}, range(3))")
    assert len(pipec.outputs_at_both_levels(*call, "--epochs", 2)) == 6


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_an_extern_source_elsewhere_hides_no_checksum(pipec, level):
    packed = bytearray(gzip.compress(b"abc"))
    packed[-6] ^= 1
    (pipec.folder / "bad.gz").write_bytes(packed)
    call = program(pipec, 'zip(range(3), fixed_records("bad.gz", 1), rows(9))')
    assert "bad.gz" in pipec.error("run", *call, level, status=1)
