"""Time, as whole microseconds since 1970."""

from __future__ import annotations

import time

SECOND = 1_000_000
DAY = 86_400 * SECOND


def now() -> int:
    return time.time_ns() // 1000
