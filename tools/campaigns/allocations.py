"""Fails one allocation of a run, or many in a row. It must give the right output or say why not.

Every pipeline has `ignore_errors`, which must not take a lack of memory for bad data.
"""

import random
import re
import shutil
from collections import Counter

from campaigns.campaign import Outcome, Setting
from campaigns.workshop import Result, Workshop, serving, shard, write_photos, write_records

RUNS_PER_PIPELINE = 200
QUICK_RUNS_PER_PIPELINE = 8

PROGRAM = """
extern source rows(n: i64) -> i64
extern source table(n: i64) -> i64
extern pure fn even(x: i64) -> i64

pipeline photos(url: string) {
  image_folder("photos").shuffle()
    .map(s => {image: random_resized_crop(decode_image(s.data), [8, 8]), label: s.label})
    .ignore_errors().batch(4)
}
pipeline records(url: string) {
  list_files("records/*.gz").interleave(p => jsonl(p, {id: i64, text: string}))
    .ignore_errors().filter(r => r.id % 3 != 0).shuffle(20).batch(16)
}
pipeline stored(url: string) {
  text_lines("records/*.jsonl").map(s => lower(s)).cache("entries").cache().shuffle()
    .ignore_errors().batch(16)
}
pipeline callbacks(url: string) {
  zip(rows(30), table(30)).map((a, b) => even(a) + b).ignore_errors().batch(4)
}
pipeline remote(url: string) {
  webdataset(url + "/shards/{0..2}.tar", ["jpg", "cls"]).map(s => len(s.jpg) + parse_int(s.cls))
    .ignore_errors().batch(4)
}
"""
PIPELINES = re.findall(r"pipeline (\w+)", PROGRAM)
NAMES_THE_CAUSE = re.compile(r"error: .*(out of memory|allocate memory)", re.IGNORECASE)


def judge(result: Result, expected: str) -> str | None:
    if result.status == 0 and result.output == expected:
        return "right output"
    if result.status == 1 and expected.startswith(result.output):
        return "clear error" if NAMES_THE_CAUSE.search(result.messages) else None
    return None


def run(setting: Setting) -> Outcome:
    shop, rng, outcome = Workshop(setting), random.Random(setting.seed), Outcome()
    write_photos(shop.folder / "photos", 12, 48)
    write_records(shop.folder / "records", 3, 40)
    artifact = shop.build("program", PROGRAM)
    plugin = setting.build / "lib" / "libtest-plugin.so"
    endings: Counter[str] = Counter()

    def forget() -> None:
        for name in ("entries", "cache"):
            shutil.rmtree(shop.folder / name, ignore_errors=True)

    with serving({f"shards/{number}.tar": shard(number, 6, 32) for number in range(3)}) as url:
        for pipeline in PIPELINES:
            command = ("run", artifact, "--pipeline", pipeline, "-p", f"url={url}", "--print")
            options = ("--plugin", plugin, "--epochs", 2, "--threads", 2, "--remote-timeout", "2s")
            forget()
            expected, _, count = shop.count(*command, *options)
            for _ in range(QUICK_RUNS_PER_PIPELINE if setting.quick else RUNS_PER_PIPELINE):
                number, further = rng.randint(1, count), rng.choice((0, 0, 3, 30))
                forget()
                result = shop.pipec(*command, *options, allocation=number, further=further)
                ending = judge(result, expected)
                if ending and pipeline == "stored":
                    result = shop.pipec(*command, *options)
                    ending = ending if judge(result, expected) == "right output" else None
                if ending:
                    endings[ending] += 1
                else:
                    outcome.faults.append(f"{pipeline}, allocation {number}+{further}: {result}")
    outcome.figures = {"runs": endings.total() + len(outcome.faults), **endings}
    return outcome
