"""Ending promptly on Ctrl-C and SIGTERM."""

import os
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_GRACE = 0.5  # Seconds for tidying up, after which the process ends wherever it is.


def _stop(number: int, frame: Any) -> None:
    raise SystemExit(128 + number)


def _watch(wakeup: socket.socket, watched: list[int]) -> None:
    """Python's handler waits for compiled code, and a compiler or a disk can take seconds."""
    with wakeup:
        while number := wakeup.recv(1):
            if number[0] in watched:
                time.sleep(_GRACE)
                os._exit(128 + number[0])


@contextmanager
def stopping_promptly() -> Iterator[None]:
    """Exit with 128 plus the signal's number. A signal that the parent ignores stays ignored."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    watched: list[int] = [
        number
        for number in (signal.SIGINT, signal.SIGTERM)
        if signal.getsignal(number) not in (signal.SIG_IGN, None)
    ]
    ours, theirs = socket.socketpair()
    ours.setblocking(False)
    threading.Thread(target=_watch, args=(theirs, watched), daemon=True).start()
    earlier_wakeup = signal.set_wakeup_fd(ours.fileno())
    earlier = {number: signal.signal(number, _stop) for number in watched}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(earlier_wakeup)
        ours.close()
