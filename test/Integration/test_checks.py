"""A check that fails at run time fails its element alone, and names the place and the values."""

import pytest

LEVELS = ["-O0", "-O2"]
FAR = 2**40

# `bad` is 1 for the element that must fail, and else 0. Were a check to come late, the far indices
# would leave all mapped memory.
FAULTS = {
    f"v[bad * {FAR}]": (FAR, 3),
    f"v[-1 - bad * {FAR}]": (-1 - FAR, 3),
    "v[2 + bad]": (3,),
    "v[-3 - bad]": (-4, 3),
    "fill([1 - bad], 7)[0]": (0,),
    f"sum(v[[0, bad * {FAR}]])": (FAR, 3),
    "sum(v[fill([40], u8(bad * 255))])": (255, 3),
    f"sum(tensor([40], i => v[i // 39 * bad * {FAR}]))": (FAR, 3),
    f"{{ var w = v; w[bad * {FAR}] = 1; w[1] }}": (FAR, 3),
    "{ var w = v; for i in 0..3 + bad { w[i] = i }; w[1] }": (3,),
    "{ var w = v; w[0:2] = arange(2 + 7 * bad); w[1] }": (2, 9),
    "41 // (1 - bad)": (41, "zero"),
    "41 % (1 - bad)": (41, "zero"),
    "sum(fill([40], 41) // (arange(40) + 1 - bad))": (41, "zero"),
    "sum(v + arange(3 - 2 * bad))": (3, 1),
    "sum(arange(3 + 99999 * bad) * v)": (100002, 3),
    "sum(stack([v, arange(3 + 2 * bad)]))": (3, 5),
    "sum(where(v > 0, v, arange(3 + 2 * bad)))": (3, 5),
    "{ let w: i64[3] = arange(3 - bad); w[2] }": (3, 2),
    "sum(reshape(v, [3 + bad, 1]))": (3, 4),
}


@pytest.fixture
def faults(pipec):
    """Fault n is on line n + 4, and fails the element `at`."""
    branches = "".join(
        f"if fault == {n} {{ {expression} }} else\n" for n, expression in enumerate(FAULTS)
    )
    return pipec.write(
        "pipeline main(fault: i64, at: i64 = 2, n: i64 = 3) { range(4).map(x => {\n"
        "let bad = i64(x == at)\nlet v = arange(n)\n"
        f"{branches}{{ 0 }} }}) }}"
    )


@pytest.mark.parametrize("level", LEVELS)
def test_a_failed_check_names_its_line_and_values(pipec, faults, level):
    pipec("build", faults, level, "-o", "faults.so")
    for n, (expression, words) in enumerate(FAULTS.items()):
        result = pipec("run", "faults.so", "-p", f"fault={n}", "--print", status=1)
        assert len(result.stdout.splitlines()) == 2, expression
        place, message = result.stderr.splitlines()[0].split(": error: element 2")
        assert place.startswith(f"program.pipe:{n + 4}:"), expression
        assert all(str(word) in message for word in words), (expression, message)


@pytest.mark.parametrize("level", LEVELS)
def test_a_failure_shows_the_calls_that_led_to_it(pipec, level):
    pipec.write("fn pick(table, i) { table[i] }", "library.pipe")
    program = pipec.write(
        """
        import "library.pipe"
        fn both(i) {
          pick([1, 2, 3, 4], i) +
          pick([1, 2], i)
        }
        fn apply(f, x) { f(x) }
        pipeline main() {
          range(9).map(x => apply(both, x))
        }
        """
    )
    error, *notes = pipec.error("run", program, level, status=1).splitlines()
    assert error.startswith("library.pipe:1:26: error: element 2")
    assert notes == [
        "program.pipe:4:3: note: in this call of 'pick'",
        "program.pipe:6:18: note: in this call of 'both'",
        "program.pipe:8:21: note: in this call of 'apply'",
    ]


def test_ignore_errors_goes_by_the_kind_of_a_failure_and_not_its_text(pipec):
    name = "which is more than the memory budget of.jpg"
    pipec.write("no image", name)
    program = pipec.main('files("*.jpg").map(f => decode_image(f.data)).ignore_errors()')
    assert pipec.report(program)["skipped"] == 1


@pytest.mark.parametrize(
    "body",
    ["range(n).repeat(3)", "range(n).concatenate(range(n))", "range(n).repeat(2).batch(4)"],
)
def test_a_length_beyond_i64_is_an_error(pipec, body):
    program = pipec.main(body, f"n: i64 = {2**62}")
    assert "more elements than an i64 can count" in pipec.error("run", program, status=1)
    assert pipec.outputs(program, "-p", f"n={2**61}", "--take", 1)


@pytest.mark.parametrize(
    "body",
    [
        "range(3).repeat().split(0.0, 0.0)",
        "range(3).repeat().shuffle(2).split(0.5, 0.5)",
        "range(3).repeat().split(0.0, 1e-9)",
        "range(3).shuffle().repeat().map(x => random_uniform()).split(0.0, 1e-9)",
    ],
)
def test_an_empty_part_of_an_endless_dataset_ends(pipec, body):
    assert pipec.outputs_at_both_levels(pipec.main(body)) == []


def test_a_sparse_part_of_an_endless_dataset_goes_on(pipec):
    once = pipec.outputs(pipec.main("range(20000).split(0.0, 0.0002)"))
    endless = pipec.main(f"range(20000).repeat().split(0.0, 0.0002).take({3 * len(once)})")
    assert once
    assert pipec.outputs_at_both_levels(endless) == once * 3


def test_a_pad_has_the_sign_of_its_field(pipec):
    body = "range(1, 3).map(x => (u8(arange(x)), i8(arange(x)))).padded_batch(2, (p, i8(p)))"
    program = pipec.main(body, "p: u8 = 200")
    assert pipec.outputs_at_both_levels(program) == [[[[0, 200], [0, 1]], [[0, -56], [0, 1]]]]
