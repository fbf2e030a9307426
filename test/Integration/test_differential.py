"""Seeded random pipelines yield the same at every level, on any threads, with or without caches."""

import random
import re

import pytest

PIPELINES_PER_FILE = 8


class Generator:
    """Writes datasets of i64, with draws, epochs and failures among their operators."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def number(self, low, high):
        return self.random.randint(low, high)

    def function(self):
        return self.random.choice(
            [
                f"x => x * {self.number(2, 5)} % 101",
                "x => x + random_int(0, 50)",
                "x => x + epoch()",
                "x => if random_uniform() < 0.5 { x } else { x + 7 }",
                f"x => sum(arange(x % {self.number(2, 9)})) + x",
            ]
        )

    def step(self, depth):
        n, m = self.number(1, 5), self.number(2, 4)
        steps = [
            lambda: f".map({self.function()})",
            lambda: f".map({self.function()})",
            lambda: ".cache()",
            lambda: ".cache()",
            lambda: ".prefetch()",
            lambda: ".shuffle()",
            lambda: f".shuffle({n + 1})",
            lambda: f".filter(x => x % {m} != 1)",
            lambda: ".filter(x => random_uniform() < 0.8)",
            lambda: ".take_while(x => x != 33)",
            lambda: f".map(x => ([x, x], x % {m})).filter((a, b) => b > 0).map((a, b) => a[1])",
            lambda: f".map(x => fill([99], x)).shuffle({m}).map(v => v[random_int(0, 99)])",
            lambda: f".map(x => (60 // (x % {m + 2}), x)).ignore_errors().map((a, b) => b)",
            lambda: f".repeat({m})",
            lambda: f".repeat().take({n * 7})",
            lambda: f".take({n * 5})",
            lambda: f".skip({n})",
            lambda: f".shard({m}, 1)",
            lambda: ".split(0.1, 0.9)",
            lambda: '.distribute(remainder = "pad").map(x => if is_padding() { -x } else { x })',
            lambda: ".enumerate().map((i, x) => i + x)",
            lambda: ".scan(0, (total, x) => ((total + x) % 97, total))",
            lambda: f".batch({n}).map(b => b * 3 % 89).unbatch()",
            lambda: f".batch({n}).map(b => sum(b) + random_int(0, 3))",
            lambda: f".window({m}, shift = {n}).map(w => w[0] - w[-1])",
            lambda: f".map(x => arange(x % 5)).pack({m}).map(v => sum(v))",
            lambda: f".map(x => arange(x % 5)).padded_batch({m}).map(v => sum(v))",
            lambda: (
                ".map(x => arange(x % 5)).bucket_by_length(v => len(v), [2], [2, 3])"
                ".map(v => sum(v))"
            ),
        ]
        if depth > 0:
            steps += [
                lambda: f".concatenate({self.dataset(depth - 1)})",
                lambda: f".flat_map(k => {self.dataset(0, 'k % 4')})",
                lambda: f".interleave(k => {self.dataset(0, 'k % 5')}, cycle_length = {m})",
                lambda: (
                    ".interleave(k => range(k % 3).map(x => fill([9], random_int(0, 50))))"
                    ".map(v => v[0])"
                ),
                lambda: ".flat_map(k => range(random_int(0, 3)).map(x => x + k))",
            ]
        return self.random.choice(steps)()

    def dataset(self, depth, length=None):
        source = f"range({length or self.number(5, 40)})"
        if depth > 0 and self.random.random() < 0.3:
            first, second = self.dataset(depth - 1), self.dataset(depth - 1)
            source = self.random.choice(
                [
                    f"zip({first}, {second}).map((a, b) => a - b)",
                    f"mix([{first}, {second}], [2, 1])",
                    'mix(["a", "bc"], [1, 1], p => range(9 * len(p))'
                    ".map(x => fill([9], random_int(0, 50)))).map(v => v[0])",
                ]
            )
        steps = self.number(0, 2) if depth == 0 else self.number(2, 6)
        return source + "".join(self.step(depth) for _ in range(steps))


def check_seed(pipec, seed):
    generator = Generator(seed)
    bodies = [generator.dataset(1) + ".batch(4)" for _ in range(PIPELINES_PER_FILE)]
    program = "".join(f"pipeline p{n}() {{ {body} }}\n" for n, body in enumerate(bodies))
    plain = re.sub(r"\.(cache|prefetch)\(\)", "", program)
    pipec("build", pipec.write(plain, "plain.pipe"), "-O0", "-o", "plain.so")
    pipec("build", pipec.write(program, "cached.pipe"), "-O0", "-o", "cached.so")
    pipec("build", "cached.pipe", "-o", "tuned.so")
    for n, body in enumerate(bodies):
        run = ("--pipeline", f"p{n}", "--epochs", 3, "--seed", seed, "--rank", 1, "--world", 2)
        expected = pipec.outputs("plain.so", *run, "--threads", 1)
        assert pipec.outputs("cached.so", *run) == expected, body
        assert pipec.outputs("tuned.so", *run, "--threads", 1 + n % 4) == expected, body


@pytest.mark.parametrize("seed", range(6))
def test_tuning_never_changes_the_output(pipec, seed):
    check_seed(pipec, seed)
