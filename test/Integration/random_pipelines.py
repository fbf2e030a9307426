"""Writes seeded random pipelines over every operator. Each yields a few dozen integers at most."""

import random

# Each takes and gives a dataset of i64. {a} and {b} are small numbers, and {other} is a dataset.
STEPS = [
    "{it}.map(x => x * 3 + {a})",
    "{it}.map(x => x + random_int(0, 1000))",
    "{it}.filter(x => x % ({a} + 1) != 0)",
    "{it}.filter(x => random_int(0, 4) > 0)",
    "{it}.take_while(x => x % 23 != 22)",
    "{it}.enumerate({a}).map((i, x) => i * 7 + x)",
    "{it}.scan(0, (s, x) => (s + x, s + x))",
    "{it}.map(x => x + 60 // (x % 4)).ignore_errors()",
    "{it}.take(8).flat_map(x => range(x, x + x % 4))",
    "{it}.take(8).interleave(x => range(x, x + x % 5).shuffle(), {a}, {b})",
    "{it}.take(4).flat_map(x => range(2).map(y => x + random_int(0, 99)).repeat(2))",
    "{it}.batch({a}).map(v => sum(v) + random_int(0, 9))",
    "{it}.batch({a}, drop_remainder = true).unbatch()",
    "{it}.batch({a}).shuffle().unbatch()",
    "{it}.map(x => arange(x % 3 + 1) + x).padded_batch({a}).map(m => sum(m))",
    "{it}.map(x => arange(x % 3) + x).ragged_batch({a}).map(r => sum(r.values) + sum(r.offsets))",
    "{it}.map(x => arange(x % 5 + 1) + x).bucket_by_length(v => len(v), [3], [{a}, {b}])"
    ".map(m => sum(m))",
    "{it}.window({a}, {b}).map(v => sum(v))",
    "{it}.map(x => arange(x % 4) + x).pack({a}).map(v => sum(v))",
    "{it}.shuffle()",
    "{it}.shuffle({a})",
    "{it}.repeat({b})",
    "{it}.repeat().take(19)",
    "{it}.take({a} * 4)",
    "{it}.skip({b})",
    "{it}.shard({b}, {b} - 1)",
    "{it}.split(0.2, 0.9)",
    "zip({it}, {other}).map((x, y) => x * 5 + y)",
    "{it}.concatenate({other})",
    "mix([{it}, {other}], [0.6, 0.4])",
    "{it}.cache()",
    "{it}.prefetch({a})",
    "{it}.distribute()",
    '{it}.distribute("pad")',
    '{it}.distribute("uneven")',
]

SOURCES = [
    "range({a} * 5)",
    "range(3, 40, {a})",
    'range(19).distribute("pad").map(x => if is_padding() {{ 99 }} else {{ x }})',
    "from_slices([5, 3, 8, 1, 9, 2, 6])",
    'fixed_records("plain.bin", 1).map(r => i64(decode_raw(r, u8[1])[0]))',
    'fixed_records(["packed.gz", "packed.gz"], 1).map(r => i64(decode_raw(r, u8[1])[0]))',
    "mix([0, 50], [0.5, 0.5], p => range(p, p + 8))",
]


def dataset(rng, steps):
    def fill(template, **more):
        return template.format(a=rng.randint(2, 4), b=rng.randint(1, 3), **more)

    text = fill(rng.choice(SOURCES))
    for step in steps:
        other = dataset(rng, rng.sample(STEPS, 1)) if "{other}" in step else ""
        text = fill(step, it=text, other=other)
    return text


def program(seed):
    """Has each step at least once."""
    rng = random.Random(seed)
    unused = rng.sample(STEPS, len(STEPS))
    lines = []
    while unused:
        steps = unused[-3:] + rng.sample(STEPS, 1)
        del unused[-3:]
        rng.shuffle(steps)
        lines.append(f"pipeline p{len(lines)}() {{ {dataset(rng, steps)} }}\n")
    return "".join(lines)
