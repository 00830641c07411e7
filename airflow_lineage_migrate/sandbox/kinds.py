"""The kinds of object, as SQL spells them."""

from __future__ import annotations

TABLE_KINDS = ("TABLE", "VIEW", "MATERIALIZED VIEW", "DYNAMIC TABLE", "EXTERNAL TABLE", "STREAM")
ACCOUNT_KINDS = ("DATABASE", "SHARE", "ROLE", "USER", "WAREHOUSE")
ROUTINE_KINDS = ("FUNCTION", "PROCEDURE")
POLICY_KINDS = ("MASKING POLICY", "ROW ACCESS POLICY")
KINDS = (
    *TABLE_KINDS,
    *("DATABASE ROLE", "SCHEMA", "SEQUENCE", "STAGE", "PIPE", "TASK", "TAG", "FILE FORMAT"),
    *ACCOUNT_KINDS,
    *ROUTINE_KINDS,
    *POLICY_KINDS,
)
PLURALS = {kind[:-1] + "IES" if kind.endswith("Y") else kind + "S": kind for kind in KINDS}


def namespace(kind: str) -> str:
    """Objects in one namespace cannot share a name."""
    return "TABLE" if kind in TABLE_KINDS else kind
