"""Ports on this machine."""

import socket

LOOPBACK = "127.0.0.1"


def answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
