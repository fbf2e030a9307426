"""Measures resident memory under a slow consumer, with elements of mixed sizes."""

import json
from dataclasses import dataclass

from PIL import Image

from campaigns.campaign import Outcome, Setting
from campaigns.workshop import Workshop, write_photos, write_records

MIB = 1 << 20
THREADS = 2
# What docs/runtime.md allows beyond the budgets, on so many threads.
OVERHEAD = (24 + 4 * THREADS) * MIB


@dataclass(frozen=True)
class Case:
    body: str
    memory: int = 32
    cache_memory: int = 0
    step: str = "1ms"
    # The start of the message, where it cannot fit.
    error: str | None = None
    # MiB that the manual allows for what is outside the budgets.
    outside: int = 0


CASES = {
    "mixed": Case("range(600).map(i => fill([random_int(1, 2000) ** 2 // 2], u8(1)))"),
    "padded": Case(
        "range(1200).map(i => fill([random_int(1, 300000)], u8(1))).shuffle(20).padded_batch(8)"
    ),
    "jump": Case(
        "range(3400).map(i => fill([if i < 3000 { 10 } else { 1000000 }], u8(1)))",
        step="100us",
    ),
    "leap": Case(
        "range(3100).map(i => fill([if i < 3000 { 10 } else { 8000000 }], u8(1)))",
        step="100us",
        outside=THREADS * 8,
    ),
    "buckets": Case(
        "range(2400).map(i => fill([if i % 800 < 700 { 10 } else { i * 1000 }], u8(1)))"
        ".bucket_by_length(t => len(t), [100, 1000000], [16, 8, 4])",
        memory=64,
        step="100us",
    ),
    "jump_in_files": Case('files("jump/*").map(f => f.data)'),
    "huge_pages": Case("range(200).map(i => fill([2200000], u8(i)))", memory=64, step="5ms"),
    "cached": Case(
        "range(600).map(i => fill([i * 7919 % 400000], u8(1))).cache().shuffle().repeat(2)",
        cache_memory=32,
        step="200us",
    ),
    "open_datasets": Case(
        "range(500).interleave(i => range(3).map(j => fill([400000], u8(i + j))), 500)",
        step="100us",
    ),
    "open_files": Case(
        'range(200).interleave(i => text_lines("records/0.jsonl").take(3000), 200).batch(5000)'
    ),
    "photos": Case(
        'image_folder("photos").shuffle().repeat(2)'
        ".map(s => resize(decode_image(s.data), [99, 99]))",
        memory=64,
        step="5ms",
        outside=THREADS * 31,
    ),
    "disk_index": Case('range(1500000).map(i => i * i).cache("entries").batch(50000)', outside=16),
    "open_elements": Case(
        "range(2000).map(i => fill([100000], i))"
        ".interleave(t => range(2).map(j => t[j * 99999]), 1000)",
        memory=2,
        error="elements whose datasets are open at once do not fit",
    ),
    "loop": Case(
        'range(2).map(n => { var s = "x"\n for i in 0..100000 + n { s = s + "y" }\n len(s) })',
        error="the work on one element needs",
    ),
    "element": Case("range(3).map(i => fill([1 + i * 40000000], u8(1)))", error="needs 38.1 MiB"),
}


def write_data(shop: Workshop) -> None:
    write_records(shop.folder / "records", 1, 12000)
    write_photos(shop.folder / "photos", 24, 200)
    for index in range(4):
        Image.new("RGB", (2000, 2000), index).save(shop.folder / f"photos/class0/large{index}.png")
    (shop.folder / "jump").mkdir()
    for index in range(900):
        with (shop.folder / "jump" / f"{index:03}").open("wb") as file:
            file.truncate(10 if index < 600 else MIB)


def run(setting: Setting) -> Outcome:
    shop, outcome = Workshop(setting), Outcome()
    write_data(shop)
    bodies = {"idle": "range(1)"} | {name: case.body for name, case in CASES.items()}
    source = "".join(f"pipeline {name}() {{\n{body}\n}}\n" for name, body in bodies.items())
    command = ("run", shop.build("budgets", source), "--json", "--threads", THREADS, "--pipeline")
    idle = json.loads(shop.output(*command, "idle"))["peak_rss_bytes"]
    for name, case in CASES.items():
        result = shop.pipec(
            *(*command, name, "--seed", setting.seed, "--epochs", 1 if setting.quick else 5),
            *("--memory", f"{case.memory}M", "--cache-memory", f"{case.cache_memory}M"),
            *("--step-time", case.step),
        )
        if result.status != (1 if case.error else 0) or (case.error or "") not in result.messages:
            outcome.faults.append(f"{name}: {result}")
        elif not case.error:
            held = json.loads(result.output)["peak_rss_bytes"] - idle
            budgets = case.memory + case.cache_memory
            outcome.figures[name] = f"{held / MIB:.0f} MiB held, with budgets of {budgets} MiB"
            if held > (budgets + case.outside) * MIB + OVERHEAD:
                outcome.faults.append(f"{name}: {outcome.figures[name]}")
    return outcome
