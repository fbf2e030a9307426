"""A shuffle after a full cache holds positions, and gives what it would without the cache."""

import pytest

INPUTS = {
    "addressed": "range(700)",
    "streamed": "range(900).filter(x => x % 7 != 0)",
    "computed": "range(700).map(x => fill([300], x))",
    "skips at the end": "range(700).map(x => 9 // (x % 233)).ignore_errors()",
    "empty": "range(5).filter(x => x > 9)",
}
SHUFFLES = ["shuffle(1)", "shuffle(300)", "shuffle(5000)", "shuffle()"]


def run(pipec, body, *options):
    report = pipec.report(pipec.main(body), "--digest", *options)
    return report["digest"], report["outputs"], report["skipped"]


@pytest.mark.parametrize("shuffle", SHUFFLES)
@pytest.mark.parametrize("rows", INPUTS)
def test_the_cache_changes_nothing(pipec, rows, shuffle):
    tail = f"{shuffle}.map(x => (x, random_uniform())).repeat(2)"
    expected = run(pipec, f"{INPUTS[rows]}.{tail}", "--epochs", 3)
    for level in ("-O0", "-O2"):
        assert run(pipec, f"{INPUTS[rows]}.cache().{tail}", "--epochs", 3, level) == expected


@pytest.mark.parametrize("shuffle", ["shuffle(300)", "shuffle()"])
def test_a_state_from_a_full_cache_resumes_with_an_empty_one(pipec, shuffle):
    program = pipec.main(f"{INPUTS['streamed']}.cache().{shuffle}")
    whole = pipec.outputs(program, "--epochs", 4)
    before = pipec.outputs(program, "--epochs", 4, "--take", 2000, "--save-state", "state")
    assert before + pipec.outputs(program, "--epochs", 4, "--load-state", "state") == whole


@pytest.mark.parametrize("cache", ["cache()", "cache().prefetch(2)"])
@pytest.mark.parametrize("shuffle", ["shuffle(50000)", "shuffle()"])
def test_only_the_rows_that_are_given_are_fetched(pipec, shuffle, cache):
    program = pipec.main(f"range(50000).filter(x => x > 0).{cache}.{shuffle}.take(10)")
    report = pipec.report(program, "--epochs", 10)
    assert report["outputs"] == 100
    # A shuffle that held rows would fetch all of them in each later epoch. A prefetch may tell of
    # the full cache one epoch late.
    assert 90 <= report["cache_hits"] < 3 * 50000
