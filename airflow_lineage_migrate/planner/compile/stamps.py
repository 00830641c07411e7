"""Tell a stamp or a random value from a value that merely depends on one.

`CURRENT_TIMESTAMP()::DATE` and `MD5(id || CURRENT_TIMESTAMP())` are stamps, and `price * RANDOM()` is random.
`IFF(day < CURRENT_DATE, amount, 0)`, `DATEADD(day, 30, CURRENT_DATE)` and `COUNT(uuid)` hold data, and so they are
compared.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from sqlglot import exp

from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.sql.lineage.carried import JOIN_TEXT, Part, Resolved, alternatives, reads_a_column
from airflow_lineage_migrate.sql.lineage.naming import plain_sql
from airflow_lineage_migrate.sql.volatility import called_name, is_hash, volatility_of

# What a column's values can be. Constants and NULL count as none of these.
Content = Literal["stamp", "random key", "random", "data"]
RANDOM: frozenset[Content] = frozenset({"random key", "random"})
NEW = (Name("", "", ""), "")  # As the origin of a key: no migrated table holds it yet.

_CASTS = (exp.Cast, exp.Date, exp.TsOrDsToDate, exp.TsOrDsToTime, exp.ToNumber)
_ZONES = (exp.AtTimeZone, exp.ConvertTimezone)
# After these a stamp is still a stamp, but a constant or a key can no longer be recognised.
_NEW_FORMS = (
    *(*JOIN_TEXT, exp.ToChar, exp.TimeToStr, exp.TimeToUnix, exp.Extract, exp.DateTrunc, exp.TimestampTrunc),
    *(exp.Upper, exp.Lower, exp.Pad, exp.Trim, exp.Replace),
)
# These give the same result for any set of keys.
_MATCH_KEYS = (
    *(exp.Is, exp.Count, exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.EqualNull, exp.Nvl2, exp.In),
    *(exp.Any, exp.All, exp.DecodeCase, exp.Case, exp.If),
)
_FAR_YEAR = re.compile(r"(?!.*20(?!00|99)\d\d).*\b\d{4}\b")  # and no digits that could be a near one
_LAST_DAY = "9999-12-31"
_SPELL_A_DATE = (*_CASTS, exp.StrToDate, exp.StrToTime, exp.DateFromParts, exp.TimestampFromParts)


@dataclass
class Values:
    content: set[Content] = field(default_factory=set)
    constants: set[str] = field(default_factory=set)  # that can stand in place of a stamp or key
    origins: set[tuple[Name, str]] = field(default_factory=set)  # the columns in which its keys were first stored
    forms: set[str] = field(default_factory=set)  # the constants that stamps are joined to or formatted by

    @property
    def is_random(self) -> bool:
        return bool(self.content & RANDOM)

    def merge(self, other: Values) -> None:
        self.content |= other.content
        self.constants |= other.constants
        self.origins |= other.origins
        self.forms |= other.forms


@dataclass
class ValueReader:
    """Works out the values of one written column."""

    resolved: Resolved
    known: Callable[[Part], Values]  # of a table's column, or of a call to a user's function
    chance: bool  # whether anything random feeds the column
    constant: Callable[[exp.Expr], Values]
    _read: dict[tuple[int, int, bool], Values] = field(default_factory=dict)

    def read(self, part: Part, hashed: bool = False) -> Values:
        """In text that is `hashed`, one stamp changes the whole result."""
        key = id(part.value), id(part.node), hashed
        if key not in self._read:
            self._read[key] = found = Values()  # A recursive CTE comes back here.
            for leaf in self.resolved.carried(part, same_value, lambda each: self._ends_at(each, hashed)):
                found.merge(self._leaf(leaf, hashed))
        return self._read[key]

    def _ends_at(self, part: Part, hashed: bool) -> bool:
        if part.node is None:
            return part.value.is_label
        return isinstance(part.node, JOIN_TEXT if hashed else _NEW_FORMS) or self._is_chosen_by_chance(part, part.node)

    def _is_chosen_by_chance(self, part: Part, node: exp.Expr) -> bool:
        """As `IFF(RANDOM() > 0, a, b)` is."""
        if not self.chance or (carried := same_value(node)) is None:
            return False
        kept = set(map(id, carried))
        choosers = [each for each in node.iter_expressions() if id(each) not in kept]
        if isinstance(node, exp.Case):
            choosers += (branch.this for branch in node.args["ifs"])
        return self._any_random(part, choosers)

    def _any_random(self, part: Part, operands: Iterable[exp.Expr]) -> bool:
        for each in operands if self.chance else ():
            values = self.read(Part(part.value, each))
            only_matched = isinstance(each.parent, _MATCH_KEYS) or each.arg_key == "partition_by"
            if values.is_random and not (only_matched and "random" not in values.content):
                return True
        return False

    def _leaf(self, leaf: Part, hashed: bool) -> Values:
        node = leaf.node
        if node is None:
            return self.known(leaf)
        if called_name(node):
            return Values({"random"}) if self._any_random(leaf, node.expression.expressions) else self.known(leaf)
        if kind := volatility_of(node):
            is_key = kind == "sequence" or isinstance(node, exp.Uuid)
            content: Content = "stamp" if kind != "random" else "random key" if is_key else "random"
            return Values({content}, origins={NEW} if is_key else set())
        if _is_constant(node):
            return Values() if hashed or _is_null(node) else self.constant(node)
        if is_hash(node) or isinstance(node, exp.Uuid) or (hashed and isinstance(node, JOIN_TEXT)):
            return self._hash(leaf, node)
        if isinstance(node, _NEW_FORMS) and (operands := same_value(node)):
            values = self._in_new_form([self.read(Part(leaf.value, each)) for each in operands])
            values.forms.update(plain_sql(each) for each in node.iter_expressions() if _is_constant(each))
            return values
        is_random = self._any_random(leaf, node.iter_expressions()) or self._is_chosen_by_chance(leaf, node)
        return Values({"random" if is_random else "data"})

    def _in_new_form(self, operands: Sequence[Values]) -> Values:
        content = set().union(*(each.content for each in operands))
        if any(each.constants for each in operands):
            content.add("data")
        if "data" in content and any(each.is_random for each in operands):
            return Values({"random"})
        forms = set().union(*(each.forms for each in operands))
        return Values(content, origins={NEW} if any(each.origins for each in operands) else set(), forms=forms)

    def _hash(self, leaf: Part, call: exp.Expr) -> Values:
        """It is a key if one of its arguments never holds data."""
        arguments = [self.read(Part(leaf.value, each), hashed=True) for each in call.iter_expressions()]
        if chance := [each for each in arguments if each.is_random]:
            is_key = any("data" not in each.content for each in chance)
            return Values({"random key"}, origins={NEW}) if is_key else Values({"random", "data"})
        if any(each.content == {"stamp"} for each in arguments):
            return Values({"stamp"}, origins={NEW})
        return Values({"data"})


def zones_in(nodes: Iterable[exp.Expr]) -> set[str]:
    return {plain_sql(each) for each in nodes if isinstance(each.parent, _ZONES) and each.is_string}


def some_constant(_: exp.Expr) -> Values:
    """For a statement that stands for all those that differ from it only in digits."""
    return Values(constants={""})


def the_constant(node: exp.Expr) -> Values:
    """A constant whose value the text does not show cannot be told from a stamp, so it counts as data."""
    if (text := _text_of(node)) is not None:
        return Values(constants={text})
    # Every far date in a column of dates is compared, so one of them can stand for the others.
    return Values(constants={_LAST_DAY}) if _is_far_date(node) else Values({"data"})


def _is_far_date(node: exp.Expr) -> bool:
    """Arithmetic can bring a far year near, as in `DATEADD(day, 43831, '1899-12-30')`."""
    if not re.search("DATE|TIME", plain_sql(node).upper()):
        return False
    first = next((each.name for each in node.walk(bfs=False) if isinstance(each, exp.Literal)), "")
    steps = node.find_all(exp.Func, exp.Binary)
    is_spelled = all(isinstance(each, _SPELL_A_DATE) or each.name.upper().startswith("TO_") for each in steps)
    return bool(_FAR_YEAR.match(first)) if is_spelled else f"'{_LAST_DAY}" in plain_sql(node)


def _text_of(node: exp.Expr) -> str | None:
    if isinstance(node, exp.Literal):
        return node.name
    if not isinstance(node, exp.Neg | exp.Cast | exp.Paren | exp.MD5) or (text := _text_of(node.this)) is None:
        return None
    if isinstance(node, exp.MD5):  # The key of an unknown member is often MD5('-1').
        return hashlib.md5(text.encode(errors="replace"), usedforsecurity=False).hexdigest()
    return f"-{text}" if isinstance(node, exp.Neg) else text


def _is_null(node: exp.Expr) -> bool:
    """DEFAULT too, since the column's default is followed by itself."""
    return isinstance(node, exp.Null) or (isinstance(node, exp.Var | exp.Column) and node.name.upper() == "DEFAULT")


def _is_constant(node: exp.Expr) -> bool:
    varies = any(volatility_of(each) or called_name(each) for each in node.walk())
    return _is_null(node) or not (varies or reads_a_column(node) or node.find(exp.AggFunc, exp.Window, exp.RowNumber))


def same_value(node: exp.Expr) -> Sequence[exp.Expr] | None:
    """What the node returns as it is, or in another form."""
    if volatility_of(node) or (isinstance(node, exp.Cast) and node.is_type("boolean")):
        return None
    if isinstance(node, exp.Extract):
        return [node.expression] if node.this.name.upper().startswith("EPOCH") else None
    if isinstance(node, _CASTS) and not node.args.get("format"):
        return [node.this]
    if isinstance(node, exp.Anonymous) and node.name.upper().removeprefix("TRY_").startswith("TO_"):
        return None if len(node.expressions) > 1 and _is_constant(node) else node.expressions[:1]
    if isinstance(node, (*_CASTS, *_ZONES, *_NEW_FORMS)):
        # A column may give the time zone, or a piece of text. Constants here only give the form.
        return [each for each in node.iter_expressions() if not _is_constant(each)] or None
    return alternatives(node)
