"""What reaches each column of an object, and what its SQL does with the stamps and keys of its inputs."""

from __future__ import annotations

from collections.abc import Sized
from dataclasses import dataclass, field

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.planner.compile.stamps import Values
from airflow_lineage_migrate.sql.volatility import Volatility

InputColumn = tuple[Name, str]
Pair = tuple[InputColumn, InputColumn]
NEW_KEYS: frozenset[Volatility] = frozenset({"sequence", "random"})


@dataclass
class Feed:
    """What reaches one column."""

    sources: set[InputColumn] = field(default_factory=set)  # columns of inputs, in target names
    volatile: set[Volatility] = field(default_factory=set)
    key_makers: set[str] = field(default_factory=set)  # statements whose new keys another table may have got too
    values: Values = field(default_factory=Values)
    inputs: set[InputColumn] = field(default_factory=set)  # `sources`, and those behind lasting work tables
    has_input_keys: bool = False  # it carries keys that were generated for an input
    births: set[str] = field(default_factory=set)  # where its keys were generated, if several rows can have got one

    @property
    def is_arbitrary(self) -> bool:
        """Nothing about its values can be expected to match."""
        return "user" in self.volatile or self.values.is_random

    @property
    def is_stamp(self) -> bool:
        return self.values.content == {"stamp"} and not self.is_arbitrary

    @property
    def dates_a_load(self) -> bool:
        """A time, or the key of a batch. A replay gives each row the one of its own statement."""
        return (self.is_stamp and not self.values.origins) or (self.is_generated and "batch" in self.volatile)

    @property
    def may_be_a_key(self) -> bool:
        return bool(self.volatile & NEW_KEYS or self.values.origins)

    @property
    def counters(self) -> set[InputColumn]:
        """Where its keys were first stored, if a sequence or identity gave one to each row."""
        is_counted = self.is_generated and "sequence" in self.volatile
        return self.values.origins if is_counted and not self.volatile & {"batch", "clock", "time"} else set()

    @property
    def is_generated(self) -> bool:
        """It holds nothing but stamps, keys and constants."""
        content = self.values.content
        return bool(content) and content <= {"stamp", "random key"} and "user" not in self.volatile

    @property
    def is_drawn(self) -> bool:
        """It holds random values that are no keys, so equal ones say nothing about their rows."""
        return "random" in self.values.content

    @property
    def size(self) -> int:
        sets: tuple[Sized, ...] = (
            self.sources,
            self.inputs,
            self.volatile,
            self.key_makers,
            self.births,
            *vars(self.values).values(),
        )
        return sum(map(len, sets), int(self.has_input_keys))

    def add(self, other: Feed) -> None:
        self.sources |= other.sources
        self.volatile |= other.volatile
        self.key_makers |= other.key_makers
        self.values.merge(other.values)
        self.inputs |= other.inputs
        self.has_input_keys |= other.has_input_keys
        self.births |= other.births


@dataclass
class Followed:
    feeds: dict[str, Feed] = field(default_factory=dict)
    deciding: set[Volatility] = field(default_factory=set)  # what has a say in which rows there are
    written: dict[str, set[str]] = field(default_factory=dict)  # the table's columns, by the statement that wrote them
    tested: set[InputColumn] = field(default_factory=set)  # stamps and keys on which its rows or data depend
    by_value: set[InputColumn] = field(default_factory=set)  # those among them that it needs to be exactly the source's
    cut: set[InputColumn] = field(default_factory=set)  # stamps that it passes on as a day or period
    matched: set[Pair] = field(default_factory=set)  # generated keys, each with a column of data
    joined: set[Pair] = field(default_factory=set)  # generated keys, each with another column of keys
    picks_keys: bool = False  # it compares the keys of a sequence or identity with a number, as in `key > 1`

    @property
    def has_constants(self) -> bool:
        """Whether any stand among a column's stamps or keys, or any with digits are joined to them."""
        values = (feed.values for feed in self.feeds.values())
        return any(each.constants or any(map(str.isdigit, "".join(each.forms))) for each in values)
