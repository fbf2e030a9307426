"""Loops that carry tensors give the right values, in memory that does not grow with the passes."""

import pytest

LOOPS = {
    "for": "for j in 0..2000 { x = x + 1.0 }",
    "while": "while x[0] < 2000.0 { x = x + 1.0 }",
    "branch": "for j in 0..4000 { if j % 2 == 0 { x = x + 1.0 } }",
    "nested": "for j in 0..200 { for k in 0..10 { x = x + 1.0 } }",
}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("loop", LOOPS.values(), ids=LOOPS)
@pytest.mark.parametrize("size", ["9000", "9000 + i"], ids=["static", "unknown"])
def test_memory_does_not_grow_with_the_passes(pipec, size, loop, level):
    program = pipec.main(f"range(1).map(i => {{ var x = fill([{size}], f32(i)); {loop}; x[9] }})")
    assert pipec.outputs(program, level) == [2000]
    assert pipec.report(program, level)["peak_buffer_bytes"] < 4 << 20


def test_a_carried_tensor_that_grows(pipec):
    program = pipec.main(
        """range(1).map(i => {
          var x: i64[?] = [i]
          for j in 1..3000 { x = concat([x, [j]]) }
          (len(x), sum(x))
        })"""
    )
    assert pipec.outputs_at_both_levels(program) == [[3000, sum(range(3000))]]
    assert pipec.report(program)["peak_buffer_bytes"] < 4 << 20


@pytest.mark.parametrize("size", ["9", "9 + i"])
def test_carried_tensors_that_trade_places(pipec, size):
    program = pipec.main(
        f"""range(1, 3).map(i => {{
          var a = fill([{size}], i); var b = a * 2
          for j in 0..5 {{ let next = a + b; a = b; b = next }}
          (a[0], b[8])
        }})"""
    )
    assert pipec.outputs_at_both_levels(program) == [[13, 21], [26, 42]]


@pytest.mark.parametrize("body", ["{ var t = base; t[k] = 100; sum(t) }", "sum(changed(base, k))"])
def test_an_assignment_in_one_element_of_a_tensor_is_not_seen_by_the_next(pipec, body):
    program = pipec.write(
        f"""fn changed(x, k) {{ var y = x; y[k] = 100; y }}
        pipeline main() {{
          range(1).map(i => {{ let base = arange(6) + i; tensor([6], k => {body}) }})
        }}"""
    )
    assert pipec.outputs_at_both_levels(program) == [[115, 114, 113, 112, 111, 110]]
