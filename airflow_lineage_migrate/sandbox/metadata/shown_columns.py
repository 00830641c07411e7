"""The rows of SHOW COLUMNS and SHOW … KEYS."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ..catalog import Constraint, Entity, Table
from ..context import Context
from ..results import Record
from .views import document


def _tables_in(context: Context, container: Entity) -> list[Table]:
    found = [container] if isinstance(container, Table) else context.contents(container, "TABLE")
    return sorted((table for table in found if isinstance(table, Table)), key=lambda table: table.path)


def _place(table: Table, prefix: str = "") -> dict[str, object]:
    return {
        f"{prefix}{level}_name": part for level, part in zip(("database", "schema", "table"), table.path, strict=True)
    }


def columns(context: Context, container: Entity) -> Iterator[Record]:
    for table in _tables_in(context, container):
        for column in table.readable:
            datatype, identity = column.type, column.sequence if column.identity else None
            facts: dict[str, object] = {"type": datatype.wire_name, "nullable": column.nullable}
            if datatype.kind in ("TEXT", "BINARY"):
                facts |= {"length": datatype.size, "byteLength": datatype.size * 4, "fixed": False}
            elif datatype.kind == "NUMBER" or datatype.kind.startswith("TIME"):
                facts |= {"precision": datatype.size, "scale": datatype.scale}
            yield _place(table) | {
                "column_name": column.name,
                "data_type": document(facts),
                "null?": "true" if column.nullable else "NOT_NULL",
                "default": column.default_text or "",
                "expression": column.expression or "",
                "comment": column.comment or "",
                "kind": "VIRTUAL_COLUMN" if column.expression else "COLUMN",
                "autoincrement": f"IDENTITY START {identity.start} INCREMENT {identity.increment}" if identity else "",
            }


def keys(kind: str) -> Callable[[Context, Entity], Iterator[Record]]:
    def records(context: Context, container: Entity) -> Iterator[Record]:
        for table in _tables_in(context, container):
            for constraint in (constraint for constraint in table.live_constraints if constraint.kind == kind):
                yield from (_key(table, constraint, position) for position in range(len(constraint.columns)))

    return records


def _key(table: Table, constraint: Constraint, position: int) -> Record:
    name = constraint.columns[position].name
    record: dict[str, object] = {
        "created_on": constraint.created,
        "key_sequence": position + 1,
        "rely": constraint.rely,
    }
    if (parent := constraint.parent) is None:
        return record | _place(table) | {"column_name": name, "constraint_name": constraint.label}
    return (
        record
        | _place(table, "fk_")
        | _place(parent, "pk_")
        | {
            "fk_column_name": name,
            "pk_column_name": constraint.parent_columns[position].name,
            "fk_name": constraint.label,
            "pk_name": constraint.parent_label,
            "update_rule": "NO ACTION",
            "delete_rule": "NO ACTION",
            "deferrability": "NOT DEFERRABLE",
        }
    )
