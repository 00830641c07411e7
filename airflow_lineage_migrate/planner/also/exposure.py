"""Code is published whole, so refuse code that spells out a secret or a value of a hidden column.

It goes by the text, since the code may be in any language and may hold its SQL in strings.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence

from airflow_lineage_migrate.names import Name, spell
from airflow_lineage_migrate.planner.compile.blockers import Withheld

_SECRET = re.compile(
    r"""(AWS_SECRET_KEY|AWS_SECRET_ACCESS_KEY|AWS_TOKEN|AZURE_SAS_TOKEN|MASTER_KEY|PASSWORD|SECRET_STRING)
    (?:\s+\w+)?['"]?\s*(?::=|=|:|\sDEFAULT)\s*(?:\\?'|\\?")+[\w?/!#&]""",
    re.IGNORECASE | re.VERBOSE,
)
_CONSTANT = r"(?:\w+\(\s*)*(?:(?:\\?')+(?:[%.@+(^*\[-]+ ?)?\w|(?:\\?\")+\w[^\"]*\"(?!\s*\.)(?<![A-Z]\")|\$\$\w|-?\d\d)"
_TEST = r"(?:[=!]?=|<>|(?:NOT\s+)?(?:IN|I?LIKE|RLIKE|REGEXP)\b(?:\s+(?:ANY|ALL))?|IS\s+(?:NOT\s+)?DISTINCT\s+FROM)"
_SHORT_TEXT = r"(?:\\?'){1,2}[^',()]{0,12}(?:\\?'){1,2}"
_SPACE_IN_BRACKETS = re.compile(r"(?<=\()\s+|(?<!\s)\s++(?=[),])")
# What may close around a column before it is tested: a path, more arguments, a cast, a collation and brackets.
_WRAPPING = (
    r"""(?:["')\]]|:{1,2}[\w.]+(?:\([\d, ]+\))?"""
    rf"""|(?:,\s*(?:{_SHORT_TEXT}|-?\d+)){{1,3}}\)|\s+(?i:AS)\s+\w+[\d(, ]*\)|\s+(?i:COLLATE)\s+{_SHORT_TEXT}){{0,6}}"""
)
_ALIAS = r'\s+(?:AS\s+)?"?([\w$]++)"?(?=,|\s+FROM\b)'
_EARLIER_ITEMS = r"(?:(?:--[^\n]*\n|/\*.*?\*/|(?:\\?')+\s*,|(?i:NULL)\s*,|-?\d\s*,)\s*){0,4}"
_SEARCH = "CONTAINS|STARTSWITH|ENDSWITH|EQUAL_NULL|DECODE|LIKE"
_GIVEN_A_CONSTANT = re.compile(rf"(\w+)(?:\s+\w+(?:\(\d+\))?)?\s*(?::=|\s(?i:DEFAULT))\s*{_CONSTANT}")
_ITEM = r"(?:'[^']*'|\([^()]*\)|[^,()'])+"
_ROW = rf"\(({_ITEM}+(?:,{_ITEM}+)*+)\)"
_VALUES = re.compile(rf"(?:\(([^()]*)\)\s*)?VALUES((?:\s*{_ROW}\s*,?)+)", re.IGNORECASE)


def refuse_secrets(code: str) -> None:
    if found := _SECRET.search(code):
        raise Withheld(
            "its code holds a secret",
            f"Its code gives {found[1].upper()} a value, and the target can read the plan's SQL. Move the value into "
            "a secret or an integration, or exclude the object.",
        )


def refuse_hidden_values(code: str, table: Name, columns: Sequence[str], hidden: Collection[str], writes: bool) -> None:
    """`columns` are all of the table's, in order."""
    exposed = [
        *(name for name in hidden if any(compared_in_text(code, _aliases(code, name)))),
        *(name for name in _inserted(code, table, columns) if writes and name in hidden),
    ]
    if exposed:
        raise Withheld(
            "its SQL may hold a hidden value",
            f"Its code holds a constant that may be a value of {spell(*table, exposed[0])}, which is hidden. "
            "The target can read the plan's SQL. Move the constant into a table, or exclude the object.",
        )


def _aliases(code: str, column: str) -> list[str]:
    """Its own name, and those that the code gives to its values, as in `LOWER(email) AS address`."""
    names = [column]
    for name in names:
        found = re.findall(rf"(?i)(?<![\w$:]){re.escape(name)}{_WRAPPING}{_ALIAS}", _SPACE_IN_BRACKETS.sub("", code))
        names += sorted(set(map(str.upper, found)) - {*names})
    return names


def compared_in_text(code: str, hidden: Collection[str]) -> Iterator[str]:
    """The columns that are compared with a constant or set to one, also through a variable."""
    code = _SPACE_IN_BRACKETS.sub("", code)
    value = "|".join([_CONSTANT, *(rf":(?i:{name})\b" for name in _GIVEN_A_CONSTANT.findall(code))])
    for name in hidden:
        column = rf"(?<![\w$:])(?i:{re.escape(name)})(?![\w$])"
        after = rf"{column}[\"')\]]*{_WRAPPING}\s*(?:(?i:{_TEST})[\s(]*{_EARLIER_ITEMS}|(?i:WHEN)\s+)(?:{value})"
        before = rf"(?:\w'+|\d\d)\)*\s*(?i:{_TEST})[\s(]*(?:\w+[(.]\s*)*\"?{column}"
        searched = rf"(?i:{_SEARCH})\((?:\w+[(.]\s*)*\"?{column}[\")]*,\s*(?:{value})"
        if re.search(f"{after}|{before}|{searched}", code):
            yield name


def _inserted(code: str, table: Name, columns: Sequence[str]) -> Iterator[str]:
    """The columns that get a constant from VALUES."""
    for statement in re.findall(
        rf"INTO\s[^;\s]*{re.escape(table.name)}(?![\w$])(?:'[^']*'|[^;])*", code, re.IGNORECASE
    ):
        for listed, rows, _ in _VALUES.findall(statement):
            names = [name.strip(' "\n\t').upper() for name in listed.split(",")] if listed else columns
            by_upper = {name.upper(): name for name in columns}
            for row in re.findall(_ROW, rows):
                pairs = zip(names, re.findall(_ITEM, row), strict=False)
                yield from (
                    by_upper.get(name.upper(), name) for name, item in pairs if re.match(_CONSTANT, item.strip())
                )
