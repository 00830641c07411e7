"""The signals that ask a command to stop."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def interruptible() -> Iterator[None]:
    """Treat `kill` and a closed terminal like Ctrl-C, so that they too unwind the stack."""
    with on_stop_signals(signal.default_int_handler):
        yield


@contextmanager
def on_stop_signals(handler: Callable[..., object]) -> Iterator[None]:
    """Only the main thread gets signals. A hang-up that `nohup` ignores stays ignored."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [n for n in _STOP_SIGNALS if is_main and (n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN)]
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, former in before.items():
            signal.signal(number, former)
