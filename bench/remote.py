"""Times untuned pipelines over tar shards, from a server with and without a delay."""

import argparse
import os
import statistics
import sys
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from latency import report
from loaders import Pipec, benchmarking
from photo_files import link_photos, write_shards
from script import BENCH, add_photos_option, argument_parser, describe_machine, positive, say

SHARDS = 16
EPOCHS = 4
LEAST_SHARE = 0.9


@dataclass(frozen=True)
class Case:
    title: str
    pipeline: str
    # The budget as a multiple of the shards' size, or the default one.
    memory: float | None = None


CASES = (
    Case("`webdataset`, in order", "in_order"),
    Case("`list_files`, `interleave` and `shuffle(200)`", "interleaved"),
    Case("`shuffle()`, shards held in memory", "shuffled"),
    Case("`shuffle()`, one request for each photo", "shuffled", memory=3.9),
)


class ShardServer(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), RangeHandler)
        self.folder = folder
        self.delay = 0.0

    def handle_error(self, *_: object) -> None:
        """A run that ends hangs up on what it had asked for ahead."""


class RangeHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ShardServer

    def log_message(self, *_: object) -> None:
        pass

    def do_GET(self) -> None:
        time.sleep(self.server.delay)
        path = self.server.folder / Path(self.path).name
        size = path.stat().st_size
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        last = min(last, size - 1)
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {first}-{last}/{size}")
        self.send_header("Content-Length", str(last + 1 - first))
        self.send_header("ETag", '"1"')
        self.end_headers()
        with path.open("rb") as file:
            self.connection.sendfile(file, first, last + 1 - first)


def measure(pipec: Pipec, server: ShardServer, case: Case, delay: float, runs: int) -> float:
    """Prints a row, and returns the share of the rate that the delay leaves."""
    options = [f"--epochs={EPOCHS}", "-p"]
    options.append(f"shards=http://127.0.0.1:{server.server_port}/{{00..{SHARDS - 1}}}.tar")
    if case.memory:
        size = sum(path.stat().st_size for path in server.folder.iterdir())
        options.append(f"--memory={int(case.memory * size)}")

    def rate(seconds: float) -> float:
        server.delay = seconds
        result = report(pipec, BENCH / "pipelines" / "shards.pipe", case.pipeline, *options)
        return float(result["samples"] / result["seconds"])

    rate(0)  # Builds the offset index, if one is needed.
    trials = [(rate(0), rate(delay)) for _ in range(runs)]
    prompt, delayed = (statistics.median(column) for column in zip(*trials, strict=True))
    print(f"| {case.title} | {prompt:,.0f} | {delayed:,.0f} | {delayed / prompt:.1%} |", flush=True)
    return float(delayed / prompt)


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser("bench/remote.sh", __doc__)
    add_photos_option(parser, required=True)
    add = parser.add_argument
    add("--copies", type=positive, default=8, help="copies of each photo (default: 8)")
    add("--delay", type=positive, default=50, metavar="MS", help="of each reply (default: 50)")
    add("--runs", type=positive, default=3, help="runs of each measurement (default: 3)")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    os.environ["no_proxy"] = "127.0.0.1"
    with benchmarking(arguments.build_dir) as pipec:
        pipec.prepare()
        photos, shards = pipec.scratch / "photos", pipec.scratch / "shards"
        link_photos(arguments.photos, photos, arguments.copies)
        write_shards(photos, shards, SHARDS)
        server = ShardServer(shards)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        print(f"| Pipeline | Photos/s, no delay | With {arguments.delay} ms | Share |")
        print("|---|---:|---:|---:|")
        shares = [
            measure(pipec, server, case, arguments.delay / 1e3, arguments.runs) for case in CASES
        ]
    print(f"\nMedian of {arguments.runs} runs of {EPOCHS} epochs, on {describe_machine()}.")
    if min(shares) < LEAST_SHARE:
        say(f"missed the target: {LEAST_SHARE:.0%} of the rate with no delay")
    return 0 if min(shares) >= LEAST_SHARE else 1


if __name__ == "__main__":
    sys.exit(main())
