"""Pipelines that exercise the dataset operators. Each dataset is a few dozen small integers."""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from .generator import ELEMENT, Generator, simplest
from .program import Outcome
from .rules import RULES
from .tree import DATASET, Node
from .values import BOOL, I64, Type

# In these, $0 is the input and $1 another dataset. A is from 2 to 4, and B from 1 to 3.
SOURCES = (
    "range(A * 5)",
    "range(3, 40, A)",
    'range(19).distribute("pad").map(x => if is_padding() { 99 } else { x })',
    "from_slices([5, 3, 8, 1, 9, 2, 6])",
    'fixed_records("plain.bin", 1).map(r => i64(decode_raw(r, u8[1])[0]))',
    'fixed_records(["packed.gz", "packed.gz"], 1).map(r => i64(decode_raw(r, u8[1])[0]))',
    "mix([0, 50], [0.5, 0.5], p => range(p, p + 8))",
    'mix(["a", "bc"], [1, 1], p => range(9 * len(p)).map(x => fill([9], random_int(0, 50))))'
    ".map(v => v[0])",
)
STEPS = (
    "$0.map(x => x * 3 + A)",
    "$0.map(x => x + random_int(0, 1000))",
    "$0.map(x => x + epoch())",
    "$0.map(x => if random_uniform() < 0.5 { x } else { x + 7 })",
    "$0.map(x => sum(arange(x % (A * B))) + x)",
    "$0.filter(x => x % (A + 1) != 0)",
    "$0.filter(x => random_int(0, 4) > 0)",
    "$0.map(x => ([x, x], x % A)).filter((a, b) => b > 0).map((a, b) => a[1])",
    "$0.take_while(x => x % 23 != 22)",
    "$0.enumerate(A).map((i, x) => i * 7 + x)",
    "$0.scan(0, (s, x) => ((s + x) % 97, s + x))",
    "$0.map(x => x + 60 // (x % 4)).ignore_errors()",
    "$0.map(x => (60 // (x % (A + 2)), x)).ignore_errors().map((a, b) => b)",
    "$0.take(8).flat_map(x => range(x, x + x % 4))",
    "$0.take(8).flat_map(k => range(random_int(0, 3)).map(x => x + k))",
    "$0.take(4).flat_map(x => range(2).map(y => x + random_int(0, 99)).repeat(2))",
    "$0.take(3).flat_map(k => $1.take(k % 5 + 2))",
    "$0.take(4).interleave(k => $1.take(k % 5), A)",
    "$0.take(8).interleave(x => range(x, x + x % 5).shuffle(), A, B)",
    "$0.take(9).interleave(k => range(k % 3).map(x => fill([9], random_int(0, 50))))"
    ".map(v => v[0])",
    "$0.batch(A).map(v => sum(v) + random_int(0, 9))",
    "$0.batch(A).map(v => v * 3 % 89).unbatch()",
    "$0.map(x => [[x, 1], [2, -x]]).batch(A).map(b => transpose(b * [3, 5], [0, 2, 1]))"
    ".unbatch().map(m => m[0, 0] + m[0, 1] - m[1, 1])",
    "$0.batch(A, drop_remainder = true).unbatch()",
    "$0.batch(A).shuffle().unbatch()",
    "$0.take(A * B).batch(A).repeat(B + 1).unbatch()",
    "$0.take(A * 2).map(x => arange(x % 3) + x).padded_batch(A).repeat(B).map(m => sum(m))",
    "$0.map(x => arange(x % 3) + x).padded_batch(A).map(m => sum(m))",
    "$0.map(x => arange(x % 3) + x).ragged_batch(A).map(r => sum(r.values) + sum(r.offsets))",
    "$0.map(x => arange(x % 5) + x).bucket_by_length(v => len(v), [3], [A, B]).map(m => sum(m))",
    "$0.window(A, B).map(v => sum(v) - v[-1] * 2)",
    "$0.map(x => arange(x % 4) + x).pack(A).map(v => sum(v))",
    "$0.shuffle()",
    "$0.shuffle(A)",
    "$0.map(x => fill([99], x)).shuffle(A).map(v => v[random_int(0, 99)])",
    "$0.repeat(B)",
    "$0.repeat().take(19)",
    "$0.take(A * 4)",
    "$0.skip(B)",
    "$0.shard(B, B - 1)",
    "$0.split(0.2, 0.9)",
    "zip($0, $1).map((x, y) => x * 5 + y)",
    "$0.concatenate($1)",
    "mix([$0, $1], [0.6, 0.4])",
    "$0.cache()",
    "$0.prefetch()",
    "$0.prefetch(A)",
    "$0.distribute()",
    '$0.distribute("pad").map(x => if is_padding() { -x } else { x })',
    '$0.distribute("uneven")',
)
FAILING_STEPS = (
    "$0.map(x => x + 60 // (x % 19 - A * B))",
    "$0.map(x => (x, arange(17)[x % 18])).map((x, unused) => x)",
)
# Caches move the furthest, and so meet the most other operators.
FAVOURED_STEPS = ("$0.cache()",) * 5 + ("$0.ignore_errors()",)


@dataclass(frozen=True)
class Chain:
    """NumPy has no operators, so the ways of running it are only compared with one another."""

    tree: Node
    seed: int

    def __str__(self) -> str:
        return str(self.tree)

    def trees(self) -> Sequence[Node]:
        return [self.tree]

    def options(self) -> tuple[str, ...]:
        return ("--epochs", "3", "--seed", str(self.seed), "--rank", "1", "--world", "2")

    def objection(self, outcome: Outcome) -> str | None:
        return None

    def simplifications(self) -> Iterator["Chain"]:
        def leaf(want: Type) -> Node | None:
            return Node(DATASET, "range(9)") if want == DATASET else simplest(want)

        return (replace(self, tree=tree) for tree in self.tree.simplifications(leaf))


def _apply(rng: random.Random, template: str, *children: Node) -> Node:
    if "$1" in template and len(children) < 2:
        children += (_dataset(rng, rng.sample(STEPS, 1)),)
    sized = template.replace("A", str(rng.randint(2, 4))).replace("B", str(rng.randint(1, 3)))
    text = str(tree := Node(DATASET, sized, children))
    # is_padding() is refused where what an earlier `distribute` dealt has been regrouped.
    if "is_padding" in text.partition(".distribute")[2].partition(".distribute")[2]:
        return children[0]
    return tree


def _dataset(rng: random.Random, steps: Sequence[str]) -> Node:
    tree = _apply(rng, rng.choice(SOURCES))
    for step in steps:
        tree = _apply(rng, step, tree)
    return tree


def random_chain(rng: random.Random, numbers: Iterator[int]) -> Chain:
    g = Generator(rng, RULES, depth=2, is_exact=False, numbers=numbers)
    tree = _dataset(rng, [])
    for step in rng.choices(STEPS + FAILING_STEPS + FAVOURED_STEPS, k=rng.randint(2, 7)):
        if g.chance(0.08):
            tree = _apply(rng, f"$0.map({ELEMENT} => $1 % 97)", tree, g.expression(I64))
        elif g.chance(0.04):
            template = f"$0.filter({ELEMENT} => $1 or {ELEMENT} % 3 == 0)"
            tree = _apply(rng, template, tree, g.expression(BOOL))
        tree = _apply(rng, step, tree)
    return Chain(_apply(rng, rng.choice(("$0", "$0.batch(A)")), tree), rng.randrange(100))


def chains_with_every_step(seed: int) -> list[Chain]:
    """None of them ends with a failure."""
    rng = random.Random(seed)
    steps = iter(rng.sample(STEPS, len(STEPS)))
    chains = []
    while some := list(itertools.islice(steps, 3)):
        chains.append(
            Chain(_dataset(rng, rng.sample([*some, rng.choice(STEPS)], len(some) + 1)), 0)
        )
    return chains
