"""Tests that put a fault at each statement in turn take every third one, unless EVERY_FAULT is set."""

import os

STRIDE = 1 if os.environ.get("EVERY_FAULT") else 3
