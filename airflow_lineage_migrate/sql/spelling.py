"""A statement's words, without what differs between two spellings of it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from airflow_lineage_migrate.names import Name, spell
from airflow_lineage_migrate.sql.split import Token, scan
from airflow_lineage_migrate.sql.tokens import Tokens, string_value

_NAMES = ("word", "name")


def written_words(text: str) -> Iterator[str]:
    """Only comments and white space are left out."""
    return (text[token.start : token.end] for token in scan(text))


def definition_words(text: str, name: Name) -> list[str]:
    """Comments, white space, letter case and the object's own database and schema are left out.

    >>> " ".join(definition_words("create view V as select v:Id from dev.raw.t, DEV.MART.U", Name("DEV", "MART", "V")))
    'CREATE VIEW V AS SELECT V : Id FROM RAW.T , U'
    """
    chains = list(_chains(text))
    keys = ["", "", *(chain[-1].key for chain in chains)]  # keys[n + 1] comes just before chains[n]
    # A bare name may mean a CTE, so a table of that name keeps its schema.
    ctes = {
        _stored(text, chain[0])
        for n, chain in enumerate(chains)
        if chain[0].kind in _NAMES and (keys[n + 1] in ("WITH", "RECURSIVE") or keys[n : n + 2] == [")", ","])
    }
    is_sql_routine = "FUNCTION" in keys[:7] and not any(
        before == "LANGUAGE" and key != "SQL" for before, key in pairwise(keys)
    )
    words = []
    for n, chain in enumerate(chains):
        first, written = chain[0], text[chain[0].start : chain[-1].end]
        is_json_path = keys[n + 1] == "." or (keys[n + 1] == ":" and keys[n] != ":")
        if first.kind == "string":
            is_body = is_sql_routine and keys[n + 1] == "AS"
            words += definition_words(string_value(written), name) if is_body else [repr(string_value(written))]
        elif first.kind not in _NAMES or is_json_path:
            words.append(written)
        else:
            parts = [_stored(text, token) for token in chain]
            parts = parts[1:] if len(parts) > 2 and parts[0] == name.database else parts
            parts = parts[1:] if len(parts) > 1 and parts[0] == name.schema and parts[1] not in ctes else parts
            is_quoted_word = len(chain) == 1 and first.kind == "name" and parts != [name.name]  # "NULL" is a column.
            words.append(written if is_quoted_word else spell(*parts))
    return words[:-1] if words[-1:] == [";"] else words


def _chains(text: str) -> Iterator[list[Token]]:
    """Each dotted name without its dots, and each other token by itself."""
    tokens, n = list(scan(text)), 0
    while n < len(tokens):
        chain = [tokens[n]]
        while n + 2 < len(tokens) and tokens[n + 1].key == "." and {chain[0].kind, tokens[n + 2].kind} <= set(_NAMES):
            n += 2
            chain.append(tokens[n])
        yield chain
        n += 1


def _stored(text: str, token: Token) -> str:
    return token.key if token.kind == "word" else Tokens(text[token.start : token.end]).word()
