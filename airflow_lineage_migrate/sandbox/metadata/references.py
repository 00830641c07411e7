"""Which policies and tags are on which objects."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..catalog import Column, Entity, Guard, Routine, Table, Tag
from ..context import Context
from ..errors import bad_identifier, forbidden, invalid, missing
from ..kinds import POLICY_KINDS
from ..lexer import spell
from ..results import Record
from ..words import parse_name
from .views import document

POLICIES = (
    "POLICY_DB POLICY_SCHEMA POLICY_NAME POLICY_KIND REF_DATABASE_NAME REF_SCHEMA_NAME REF_ENTITY_NAME "
    "REF_ENTITY_DOMAIN REF_COLUMN_NAME REF_ARG_COLUMN_NAMES TAG_DATABASE TAG_SCHEMA TAG_NAME POLICY_STATUS"
)
TAGS = (
    "TAG_DATABASE TAG_SCHEMA TAG_NAME TAG_VALUE "
    "OBJECT_DATABASE OBJECT_SCHEMA OBJECT_NAME DOMAIN COLUMN_NAME APPLY_METHOD"
)


def _placed(keys: str, entity: Entity | None) -> dict[str, object]:
    return dict(zip(keys.split(), entity.path if entity else (), strict=False))


def _policy(entity: Entity, guard: Guard, column: Column | None) -> Record:
    arguments = [c.name for c in guard.columns if c is not column]
    return {
        **_placed("POLICY_DB POLICY_SCHEMA POLICY_NAME", guard.policy),
        **_placed("REF_DATABASE_NAME REF_SCHEMA_NAME REF_ENTITY_NAME", entity),
        **_placed("TAG_DATABASE TAG_SCHEMA TAG_NAME", guard.tag),
        "POLICY_ID": guard.policy.id,
        "POLICY_KIND": guard.policy.kind.replace(" ", "_"),
        "REF_ENTITY_DOMAIN": entity.kind.replace(" ", "_"),
        "REF_COLUMN_NAME": column and column.name,
        "REF_ARG_COLUMN_NAMES": document(arguments) if arguments else None,
        "POLICY_STATUS": "ACTIVE",
    }


def policies(entity: Entity) -> Iterator[tuple[Routine, Record]]:
    if isinstance(entity, Tag):
        yield from ((policy, _policy(entity, Guard(policy, ()), None)) for policy in entity.policies)
    if isinstance(entity, Table) and not entity.share:
        for guard, column in [*((entity.mask_of(c), c) for c in entity.columns), (entity.row_guard, None)]:
            if guard:
                yield guard.policy, _policy(entity, guard, column)


def policy_references(context: Context, given: Mapping[str, str]) -> Iterator[Record]:
    """Only the associations that the role may manage."""
    if "POLICY_NAME" in given:
        name = parse_name(given["POLICY_NAME"])
        wanted = [policy for kind in POLICY_KINDS if (policy := context.lookup(kind, name))]
        if not wanted:
            raise missing("Policy", spell(*name))
        entities = [entity for kind in ("TABLE", "TAG") for entity in context.account.descendants(kind)]
    elif given.get("REF_ENTITY_DOMAIN", "").upper() in ("TABLE", "VIEW", "TAG") and "REF_ENTITY_NAME" in given:
        wanted, entities = [], [context.find(given["REF_ENTITY_DOMAIN"].upper(), parse_name(given["REF_ENTITY_NAME"]))]
    else:
        raise invalid(
            "Give POLICY_NAME, or REF_ENTITY_NAME with a REF_ENTITY_DOMAIN of TABLE, VIEW or TAG.", 1007, "22023"
        )
    if not wanted and context.may("OWNERSHIP", entities[0]) and not _has_policy_rights(context):
        raise forbidden(entities[0].kind, entities[0].name)
    for entity in entities:
        for policy, record in policies(entity):
            manages = context.may("APPLY", policy) and context.may("OWNERSHIP", entity)
            if (not wanted or policy in wanted) and (manages or context.may(f"APPLY {policy.kind}", context.account)):
                yield record


def _has_policy_rights(context: Context) -> bool:
    return any(
        context.may(f"APPLY {kind}", context.account)
        or any(context.may("APPLY", policy) for policy in context.account.descendants(kind))
        for kind in POLICY_KINDS
    )


def _tag(tag: Tag, value: str, entity: Entity, column: Column | None) -> dict[str, object]:
    return {
        **_placed("TAG_DATABASE TAG_SCHEMA TAG_NAME", tag),
        **_placed("OBJECT_DATABASE OBJECT_SCHEMA", entity.parent),
        "TAG_ID": tag.id,
        "TAG_VALUE": value,
        "OBJECT_ID": entity.id,
        "OBJECT_NAME": entity.name,
        "COLUMN_ID": column and column.id,
        "COLUMN_NAME": column and column.name,
        "APPLY_METHOD": "MANUAL",
        "DOMAIN": _domain(column or entity),
    }


def _domain(holder: Entity | Column) -> str:
    return "COLUMN" if isinstance(holder, Column) else "TABLE" if isinstance(holder, Table) else holder.kind


def own_tags(entity: Entity) -> Iterator[Record]:
    for column in [None, *(entity.columns if isinstance(entity, Table) else [])]:
        yield from (_tag(tag, value, entity, column) for tag, value in (column or entity).tags.items() if tag.alive)


def _all_tags(context: Context, entity: Entity, column: Column | None) -> dict[Tag, Record]:
    """With those inherited; the nearest value wins."""
    holders: list[Entity | Column] = [] if entity.share else [*entity.ancestry, *([column] if column else [])]
    return {
        tag: _tag(tag, value, entity, column)
        | {"LEVEL": _domain(holder), "APPLY_METHOD": "MANUAL" if holder is holders[-1] else "INHERITED"}
        for holder in holders
        for tag, value in holder.tags.items()
        if tag.alive
    }


def _tagged(context: Context, name: str, domain: str) -> tuple[Entity, Column | None]:
    parts = parse_name(name)
    if domain.upper() in ("DATABASE", "SCHEMA", "TABLE", "STAGE", "WAREHOUSE"):
        return context.find(domain.upper(), parts), None
    if domain.upper() != "COLUMN":
        raise invalid(
            f"Invalid value {domain} for argument OBJECT_TYPE. Use TABLE for all table-like objects.", 1007, "22023"
        )
    table = context.table(parts[:-1])
    if (column := table.column(parts[-1])) is None:
        raise bad_identifier(parts[-1])
    return table, column


def tag_references(context: Context, given: Mapping[str, str]) -> list[Record]:
    return list(_all_tags(context, *_tagged(context, given["OBJECT_NAME"], given["OBJECT_DOMAIN"])).values())


def column_tag_references(context: Context, given: Mapping[str, str]) -> list[Record]:
    table = context.table(parse_name(given["OBJECT_NAME"]))
    return [record for column in table.columns for record in _all_tags(context, table, column).values()]


def tag_value(context: Context, tag: str, name: str, domain: str) -> object:
    found = _all_tags(context, *_tagged(context, name, domain)).get(context.find_as(Tag, "TAG", parse_name(tag)))
    return found and found["TAG_VALUE"]
