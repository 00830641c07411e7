"""This process's peak memory, on Linux."""

from __future__ import annotations

from pathlib import Path


def peak_megabytes() -> int:
    """From /proc, since `getrusage` gives a new process the peak of its parent."""
    status = Path("/proc/self/status").read_text()
    return round(int(status.partition("VmHWM:")[2].split()[0]) / 1024)
