"""Find constants in code that cannot be parsed. Nothing tells what it does with one, so each long one counts."""

from __future__ import annotations

import re
from functools import lru_cache

from airflow_lineage_migrate.planner.hidden.constants import is_long
from airflow_lineage_migrate.planner.hidden.plain_text import compared_in_text
from airflow_lineage_migrate.planner.hidden.reads import Sql

_TRIPLE = r"""(?s:\"{3}.*?\"{3}|'{3}.*?'{3})"""
_TEXT = rf"""{_TRIPLE}|(?s:'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|`[^`]*+`|\$\$.*?\$\$)"""
_REGEX = r"(?:[(,=:\[!&|?]|\breturn)\s*/(?![/*])(?:\\.|[^/\\\n])++/"
_NUMBER = r"(?<![\w.])\d{6,}(?<!000)(?![\d.])"  # A round one is a unit or a limit.
_BLOCK_COMMENT = r"(?s:/\*.*?\*/)"
_COMMENTS = {"PYTHON": rf"#.*|(?:\A\s*|:[ \t]*\n\s*){_TRIPLE}", "SQL": rf"(?:--|//).*|{_BLOCK_COMMENT}"}
# Escapes, classes of characters, placeholders, and the names of algorithms and types.
_NO_DATA = re.compile(
    r"(?i)\\[a-z]|[a-z]-[a-z](?=[^\[]*\])|0-9|%[a-z]\b|\$?\{\w*\}|\W(?:sha\d+|base64|use strict|string|undefined)\W"
)
_VALUE_IN_PROSE = re.compile(r"""(?<![\w'"])(['"`])[^'"`\n]{5,}\1|\w@\w|\d{6}""")


@lru_cache(maxsize=1024)
def holds_data(code: Sql, language: str) -> bool:
    """A short constant counts only where a parameter is plainly compared with it.

    >>> holds_data(Sql("return ['ann@b.example'].includes(E)", ()), "JAVASCRIPT")
    True
    >>> holds_data(Sql("return E.split('@')[1].replace(/[^a-zA-Z0-9]/g, '') // it's the domain", ()), "JAVASCRIPT")
    False
    """
    comments = _COMMENTS.get(language, rf"//.*|{_BLOCK_COMMENT}")
    constants = [_TEXT, _NUMBER, *([_REGEX] if language == "JAVASCRIPT" else [])]
    for found in re.finditer(rf"(?P<comment>{comments})|{'|'.join(constants)}", code.text):
        text = found[0].removeprefix("return")
        if _VALUE_IN_PROSE.search(text) if found["comment"] else is_long(_NO_DATA.sub("", text)):
            return True
    return any(compared_in_text(code.text, code.parameters))
