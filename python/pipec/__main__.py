"""The `pipec` command, also run by `python -m pipec`."""

import os
import sys
from typing import NoReturn

from ._compiler import COMMAND


def main() -> NoReturn:
    """Becomes the package's executable, which then has the signals and sets the exit status."""
    try:
        os.execv(COMMAND, ["pipec", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"pipec: error: cannot run '{COMMAND}': {error.strerror}")


if __name__ == "__main__":
    main()
