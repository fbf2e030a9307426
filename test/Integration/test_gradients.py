"""grad, compared with known derivatives and with finite differences."""

import random

import numpy as np
import pytest
from harness import parameters
from numpy.testing import assert_allclose

STEP = 1e-6


def evaluate(pipec, *expressions, items=""):
    program = pipec.write(
        f"{items}\npipeline main() {{ range(1).map(zero => ({', '.join(expressions)},)) }}"
    )
    [values] = pipec.outputs_at_both_levels(program)
    return values


def test_powers_and_branches(pipec):
    items = """
        fn cube(x) { x * x * x }
        fn either(x: f32[2]) -> f32[2] { if sum(x) > 0 { x * x } else { cube(x) } }"""
    values = evaluate(
        pipec,
        "grad(cube)(3.0)",
        "grad(either)([-2.0, 2.0])",
        "grad(either)([1.0, 2.0])",
        "grad(x => x ** (zero + 4))(2)",
        "grad(x => x ** zero)(0.0)",
        items=items,
    )
    assert values == [27, [12, 12], [2, 4], 32, 0]


def test_higher_orders_and_captured_values(pipec):
    values = evaluate(
        pipec,
        "grad(grad(x => x ** 4))(2.0)",
        "grad(grad(grad(sin)))(0.0)",
        "grad(x => x * grad(y => x + y)(x))(5.0)",
        "grad(x => grad(y => x * y * y)(x))(5.0)",
        "grad(grad(v => matmul(v, v) * v[0]))([1.0, 2.0])",
    )
    assert values == [48, -1, 1, 20, [10, 6]]


def test_records_further_arguments_and_operators(pipec):
    program = pipec.write("""
        fn loss(p, x) { (matmul(p.w, x) + p.b) ** 2 }
        fn square(x: f64) { x * x }
        pipeline main() {
          range(2).map(f64).map(grad(square))
            .map(n => (n, grad(loss)({w: [1.0, 2.0], b: 1.0, unused: 7.0}, [3.0, f32(n)])))
        }""")
    assert pipec.outputs_at_both_levels(program) == [
        [0, {"w": [24, 0], "b": 8, "unused": 0}],
        [2, {"w": [48, 32], "b": 16, "unused": 0}],
    ]


def test_kinks_steps_and_casts(pipec):
    values = evaluate(
        pipec,
        "grad(abs)([-2.0, 0.0, 2.0])",
        "grad(x => clip(x, 0.0, 1.0))([-1.0, 0.0, 0.5, 1.0, 2.0])",
        "grad(x => x * floor(x) + f32(x > 0))(2.5)",
        "grad(x => if x > 0 { sqrt(x) } else { x })(-1.0)",
        "grad(x => f16(x * x))(f64(zero) + 1.5)",
        "grad(x => mean(f64(x) * 8))(bf16([1.0, 2.0]))",
        "grad(x => x[argmax(x)])([1.0, 3.0, 2.0])",
        "grad(x => { var y = x; y[0] = y[1] * y[2]; y[2:] = y[0] * 2; y })([1.0, 2.0, 3.0])",
        "tensor([2], i => grad(v => v[i] * v[i])([3.0, 4.0])[i])",
    )
    assert values == [
        [-1, 0, 1],
        [0, 0.5, 1, 0.5, 0],
        2,
        1,
        3,
        [4, 4],
        [0, 1, 0],
        [0, 10, 6],
        [6, 8],
    ]


def test_work_that_does_not_depend_on_the_point_may_be_anything(pipec):
    items = """
        fn f(x) {
          var total = 0.0
          for i in 0..3 { total += f32(len(x)) }
          x * cumsum(reshape(fill([1, 2], total), [2]))
        }"""
    assert evaluate(pipec, "grad(f)([1.0, 1.0])", items=items) == [[6, 12]]


def test_a_draw_is_the_same_inside_a_gradient(pipec):
    draw = "exp(random_normal([20])) * mean(random_uniform([50]))"
    inside = evaluate(pipec, f"grad(x => x * ({draw}))(fill([20], 1.0))")
    assert inside == evaluate(pipec, draw)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("x * fill([n + 1], 1.0)", "the shapes [3] and [4] do not broadcast"),
        ("fill([n + 1], 1.0) + x", "the shapes [4] and [3] do not broadcast"),
        ("x[n]", "index 3 is outside an axis of extent 3"),
    ],
)
def test_checks_guard_the_gradient_too(pipec, body, message, level):
    program = pipec.main(f"range(1).map(_ => grad(x => {body})(fill([n], 1.0)))", "n: i64")
    assert message in pipec.error("run", program, level, *parameters(n=3), status=1)


class Functions:
    """Random functions of `x: f64[3, 10]`, each in the language and in NumPy."""

    UNARY = (
        ("exp(sin({0}))", "exp(sin({0}))"),
        ("cos({0})", "cos({0})"),
        ("tanh({0})", "tanh({0})"),
        ("log(abs({0}) + 1)", "log(abs({0}) + 1)"),
        ("log1p(({0}) ** 2)", "log1p(({0}) ** 2)"),
        ("sqrt(({0}) ** 2 + 1)", "sqrt(({0}) ** 2 + 1)"),
        ("-clip({0}, -0.4, 0.7)", "-clip({0}, -0.4, 0.7)"),
        ("x * mean({0})", "x * mean({0})"),
        ("x - sum({0}, 0)", "x - sum({0}, 0)"),
        ("x * mean({0}, 1, keepdims = true)", "x * mean({0}, 1, keepdims=True)"),
        ("x * ({0})[1, 2] + ({0})[-1]", "x * ({0})[1, 2] + ({0})[-1]"),
        ("concat([({0})[1:], x[:1]])", "concatenate([({0})[1:], x[:1]])"),
    )
    BINARY = (
        ("({0}) * ({1})", "({0}) * ({1})"),
        ("({0}) / (({1}) ** 2 + 1)", "({0}) / (({1}) ** 2 + 1)"),
        ("(tanh({0}) + 2) ** sin({1})", "(tanh({0}) + 2) ** sin({1})"),
        ("({0}) % (cos({1}) + 2)", "({0}) % (cos({1}) + 2)"),
        ("maximum({0}, {1}) - minimum(x, 0.1)", "maximum({0}, {1}) - minimum(x, 0.1)"),
        ("where(x > 0, {0}, {1})", "where(x > 0, {0}, {1})"),
        ("(if x[0, 0] > 0 {{ {0} }} else {{ {1} }})", "({0} if x[0, 0] > 0 else {1})"),
        ("matmul(matmul({0}, transpose({1})), x)", "({0}) @ ({1}).T @ x"),
        ("x * matmul(matmul({0}, x[0]), {1})", "x * (({0}) @ x[0] @ ({1}))"),
        (
            "sum(matmul(matmul(x, transpose(x)), stack([{0}, {1}])), 0)",
            "sum(x @ x.T @ stack([{0}, {1}]), 0)",
        ),
    )

    def __init__(self, seed):
        self.random = random.Random(seed)

    def build(self, form, depth):
        operands = [self.any(depth - 1) for _ in range(2)]
        return [text.format(*(f"({o[i]})" for o in operands)) for i, text in enumerate(form)]

    def any(self, depth):
        if depth == 0:
            return ["x * " + str(round(self.random.uniform(-1, 1), 3))] * 2
        return self.build(self.random.choice(self.UNARY + self.BINARY), depth)


def differences(function, x):
    steps = np.eye(x.size).reshape(-1, *x.shape) * STEP
    slopes = [(function(x + step).sum() - function(x - step).sum()) / (2 * STEP) for step in steps]
    return np.reshape(slopes, x.shape)


@pytest.mark.parametrize("seed", range(4))
def test_random_functions_against_finite_differences(pipec, seed):
    functions = Functions(seed)
    forms = (Functions.UNARY + Functions.BINARY)[seed::4]
    bodies = [functions.build(form, 2) for form in forms]
    points = np.random.default_rng(seed).uniform(-1, 1, (3, 3, 10))
    (pipec.folder / "x").write_bytes(points.tobytes())
    gradients = ", ".join(f"grad(x => {body})(point)" for body, _ in bodies)
    program = pipec.main(
        f"""fixed_records("x", {points[0].nbytes})
          .map(r => decode_raw(r, f64[{"?, 10" if seed % 2 else "3, 10"}]))
          .map(point => ({gradients}))"""
    )
    for point, results in zip(points, pipec.outputs_at_both_levels(program), strict=True):
        for (body, python), result in zip(bodies, results, strict=True):
            expected = differences(eval(f"lambda x: {python}", dict(vars(np))), point)
            assert_allclose(result, expected, rtol=1e-5, atol=1e-6, err_msg=body)
