"""Vector loops give what scalar ones do: at edges, in masked lanes, and when a lane fails."""

import numpy as np
import pytest

HEIGHT, WIDTH = 5, 37
IMAGE = (np.arange(HEIGHT * WIDTH * 3) * 7 % 251).reshape(HEIGHT, WIDTH, 3)
X = np.arange(WIDTH)
SHIFTS = (-36, -3, 0, 2, 36)

# The column that is read, in the language and in NumPy.
COLUMNS = {
    "clamped": ("clip(x + s, 0, w - 1)", lambda s: np.clip(X + s, 0, WIDTH - 1)),
    "from_the_end": ("x - abs(s)", lambda s: X - abs(s)),
    "reflected": ("w - 1 - abs(w - 1 - abs(x + s))", lambda s: 36 - abs(36 - abs(X + s))),
    "branches": ("if x + s < 0 { 0 } else if x + s >= w { 1 } else { x + s }",
                 lambda s: np.where(X + s < 0, 0, np.where(X + s >= WIDTH, 1, X + s))),
    "flipped": ("maximum(w - 1 - x - abs(s), 0)", lambda s: np.maximum(36 - X - abs(s), 0)),
    "scaled": ("i64(f32(x) * 0.5) + abs(s) // 2", lambda s: X // 2 + abs(s) // 2),
    "saturated": ("clip(i64(f32(x * s) * 1e30), 0, w - 1)", lambda s: np.where(X * s > 0, 36, 0)),
    "wrapping": ("clip(x + (9223372036854775800 + s), 0, w - 1)",
                 lambda s: np.clip(X + (np.array([9223372036854775800]) + s), 0, WIDTH - 1)),
}  # fmt: skip


@pytest.mark.parametrize("scalar", ["u8", "u16", "f32"])
def test_columns_that_bend_at_the_edges(pipec, scalar):
    reads = ", ".join(
        f"tensor(shape(image), (y, x, c) => image[y, {index}, c])" for index, _ in COLUMNS.values()
    )
    program = pipec.main(
        f"""from_slices({list(SHIFTS)}).map(s => {{
          let image = {scalar}(reshape(arange(h * w * 3) * 7 % 251, [h, w, 3]))
          ({reads})
        }})""",
        f"h: i64 = {HEIGHT}, w: i64 = {WIDTH}",
    )
    for shift, outputs in zip(SHIFTS, pipec.outputs_at_both_levels(program), strict=True):
        for (name, (_, columns)), output in zip(COLUMNS.items(), outputs, strict=True):
            assert output == IMAGE[:, columns(shift)].tolist(), (name, shift)


def collatz(n):
    return 0 if n == 1 else 1 + collatz(3 * n + 1 if n % 2 else n // 2)


def test_rows_that_part_in_branches_and_loops(pipec):
    program = pipec.main(
        """range(1, 200).map(n => {
          var x = n; var steps = 0; var total = 0
          if n % 5 != 0 {
            while x != 1 { x = if x % 2 == 0 { x // 2 } else { 3 * x + 1 }; steps += 1 }
          }
          for i in 0..n % 7 { total += 100 // (n % 7 - i) }
          (steps, total, if n % 3 != 0 { 90 // (n % 3) + 7 % (n % 3) } else { -1 },
           if n < 3 { [4, 5, 6][n] } else { 0 })
        }).batch(64).unbatch()"""
    )
    assert pipec.outputs_at_both_levels(program) == [
        [
            collatz(n) if n % 5 else 0,
            sum(100 // (n % 7 - i) for i in range(n % 7)),
            90 // (n % 3) + 7 % (n % 3) if n % 3 else -1,
            4 + n if n < 3 else 0,
        ]
        for n in range(1, 200)
    ]


def test_only_the_rows_that_fail_are_dropped(pipec):
    program = pipec.main("range(300).map(n => 1000 // (n % 41)).ignore_errors()")
    assert pipec.outputs_at_both_levels(program) == [1000 // (n % 41) for n in range(300) if n % 41]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_first_lane_to_fail_is_reported(pipec, level):
    program = pipec.main(
        """range(1).map(n => {
          let table = arange(40) + n
          tensor([64], i => table[i + 7] + table[2 * i + 1])
        })"""
    )
    assert "index 41 is outside an axis of extent 40" in pipec.error(
        "run", program, level, status=1
    )


def test_tensors_of_bools(pipec):
    program = pipec.main(
        """range(2).map(n => {
          let odd = (arange(70) + n) % 2 == 1
          (odd[3:], where(odd[::-1], 1, 2))
        })"""
    )
    for n, (tail, chosen) in enumerate(pipec.outputs_at_both_levels(program)):
        odd = (np.arange(70) + n) % 2 == 1
        assert (tail, chosen) == (odd[3:].tolist(), np.where(odd[::-1], 1, 2).tolist())


def test_a_guarded_loop_runs_only_for_the_rows_that_pass(pipec):
    program = pipec.main(
        """range(16).map(i => {
          let n = i * 1000000000000
          if n < 100 { var s = 1.0; for j in 0..n { s = s * 1.5 + 1.0 }; s } else { 0.0 }
        }).batch(16)"""
    )
    assert pipec.outputs_at_both_levels(program) == [[1.0] + [0.0] * 15]
