"""Runs Soak.cpp, and checks that its memory, threads and descriptors level off."""

import json
import resource
import statistics
import subprocess

from campaigns.campaign import Outcome, Setting
from campaigns.workshop import Workshop, serving, shard, write_photos, write_records

SECONDS, QUICK_SECONDS = 1800, 4
STEP_MILLISECONDS, QUICK_STEP_MILLISECONDS = 10, 0
MIB = 1 << 20
# By how much the last third of the run may exceed the third before it. A leak of one thread or
# descriptor for each loader would pass these many times over even in the quick run.
TOLERANCES = {"resident": 16 * MIB, "heap": 2 * MIB, "threads": 12, "descriptors": 12}

PROGRAM = """
fn augment(data: string) -> u8[32, 32, 3] {
  random_flip(random_resized_crop(decode_image(data), [32, 32]))
}
pipeline photos(root: string, url: string) {
  image_folder(root + "/photos").shuffle()
    .map(s => {image: augment(s.data), label: s.label}).batch(4)
}
pipeline cached(root: string, url: string) {
  image_folder(root + "/photos").map(s => resize(decode_image(s.data), [64, 64]))
    .cache(root + "/entries").cache().shuffle().map(x => random_flip(x)).batch(4)
}
pipeline streamed(root: string, url: string) {
  list_files(root + "/records/*.gz").shuffle().interleave(p => jsonl(p, {id: i64, text: string}))
    .filter(r => r.id % 7 != 0).shuffle(200).batch(128)
}
pipeline addressed(root: string, url: string) {
  text_lines(root + "/records/*.jsonl").shuffle().batch(128)
}
pipeline remote(root: string, url: string) {
  webdataset(url + "/shards/{0..3}.tar", ["jpg", "cls"]).shuffle(16)
    .map(s => {image: augment(s.jpg), label: parse_int(s.cls)}).batch(4)
}
"""


def judge(rounds: list[dict[str, float]], outcome: Outcome) -> None:
    third = len(rounds) // 3
    for name, tolerance in TOLERANCES.items():
        first, middle, last = (
            statistics.median(each[name] for each in part)
            for part in (rounds[:third], rounds[third:-third], rounds[-third:])
        )
        unit, suffix = (MIB, " MiB") if tolerance >= MIB else (1, "")
        figures = (first, middle, last, max(each[name] for each in rounds))
        outcome.figures[f"{name} (median of each third; most)"] = (
            "{:.4g}, {:.4g}, {:.4g}; {:.4g}".format(*(figure / unit for figure in figures)) + suffix
        )
        if last > middle + tolerance:
            outcome.faults.append(f"{name} does not level off")


def run(setting: Setting) -> Outcome:
    shop, outcome = Workshop(setting), Outcome()
    photos, side, lines = (16, 64, 100) if setting.quick else (96, 320, 1000)
    write_photos(shop.folder / "photos", photos, side)
    write_records(shop.folder / "records", 6, lines)
    artifact = shop.build("soak", PROGRAM)
    seconds = QUICK_SECONDS if setting.quick else SECONDS
    step = QUICK_STEP_MILLISECONDS if setting.quick else STEP_MILLISECONDS
    shards = {f"shards/{number}.tar": shard(number, photos // 4, side) for number in range(4)}
    log = shop.folder / "rounds.jsonl"
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with serving(shards) as url, log.open("w") as output:
        arguments = (f"./{artifact}", seconds, setting.seed, step, shop.folder, url)
        ended = subprocess.run(
            [setting.build / "bin" / "pipec-soak", *map(str, arguments)],
            cwd=shop.folder,
            env=shop.environment,
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
            timeout=seconds + 600,
            check=False,
        )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if ended.returncode != 0 or ended.stderr:
        outcome.faults.append(f"status {ended.returncode}: {ended.stderr}")
        return outcome
    rounds = [json.loads(line) for line in log.read_text().splitlines()]
    outcome.figures = {name: rounds[-1][name] for name in ("seconds", "loaders", "outputs")}
    outcome.figures["CPU seconds"] = round(sum(after[:2]) - sum(before[:2]))
    judge(rounds, outcome)
    return outcome
