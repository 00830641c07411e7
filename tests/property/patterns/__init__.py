"""The ways in which jobs leave tables. Each pattern is a function that writes one job."""

from tests.property.patterns import bases, changes, feeds, loads, renames, sessions  # noqa: F401
from tests.property.patterns.common import BASES, CHANGES, DERIVED

__all__ = ["BASES", "CHANGES", "DERIVED"]
