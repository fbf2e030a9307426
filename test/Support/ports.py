"""Ports for the servers that tests start on loopback."""

import contextlib
import itertools
import random
import socket
from pathlib import Path

EPHEMERAL_RANGE = Path("/proc/sys/net/ipv4/ip_local_port_range")


def is_free(port):
    with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False


def free_ports(count):
    """Outside the ephemeral range if possible, since any connection may take a port of that."""
    low, high = map(int, EPHEMERAL_RANGE.read_text().split())
    ports = random.SystemRandom().sample(range(1024, 65536), 65536 - 1024)
    ports.sort(key=lambda port: low <= port <= high)
    return list(itertools.islice(filter(is_free, ports), count))
