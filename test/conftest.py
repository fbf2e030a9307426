"""What all the pytest suites need of their process."""

import signal


def pytest_configure():
    """A script's background jobs inherit an ignored SIGINT, and the tests of Ctrl-C would hang."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
