"""Measures how pipec scales with threads, files, records and the program, and checks the bounds."""

import argparse
import sys

import scaling_sizes
import scaling_threads
from loaders import benchmarking
from probe import Study
from script import (
    add_inputs_option,
    add_photos_option,
    argument_parser,
    describe_machine,
    positive,
    say,
)

CHECKS = {
    "two-threads": scaling_threads.two_threads,
    "many-threads": scaling_threads.many_threads,
    "serial-share": scaling_threads.serial_share,
    "files": scaling_sizes.files,
    "records": scaling_sizes.records,
    "programs": scaling_sizes.programs,
}


def parse_arguments() -> argparse.Namespace:
    parser = argument_parser("bench/scaling.sh", __doc__)
    add_photos_option(parser, required=True)
    add = parser.add_argument
    add("--checks", nargs="+", choices=CHECKS, default=CHECKS, help="default: all")
    add("--rounds", type=positive, default=5, help="runs of each setting (default: 5)")
    add_inputs_option(parser)
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    with benchmarking(arguments.build_dir) as pipec:
        pipec.prepare()
        folder = (arguments.inputs or pipec.scratch).resolve()
        study = Study(pipec, arguments.photos, folder, arguments.rounds)
        for name in arguments.checks:
            say(name)
            CHECKS[name](study)
    print(f"Medians, and the range of each ratio over the rounds. On {describe_machine()}.")
    for miss in study.misses:
        say(f"missed: {miss}")
    return 1 if study.misses else 0


if __name__ == "__main__":
    sys.exit(main())
