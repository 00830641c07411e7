"""The keys of a migration file, their types and their defaults."""

from __future__ import annotations

import re
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from airflow_lineage_migrate.errors import UsageError, did_you_mean
from airflow_lineage_migrate.names import Name, NameMap, Parts, Pattern, matches_any, parse_parts, spell


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("expected a name here, not a list or a mapping")
    return value


def _parsed(parse: Any) -> PlainValidator:
    def validate(value: object) -> Any:
        try:
            return parse(_text(value))
        except UsageError as error:
            raise ValueError(str(error)) from error

    return PlainValidator(validate)


def _one_part(text: str) -> str:
    parts = parse_parts(text)
    if len(parts) != 1:
        raise UsageError(f"{text!r} has a dot. Give one name, in double quotes if the dot is part of it.")
    return parts[0]


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = info.context["folder"] if info.context else Path()
    return folder / Path(str(path).replace("\\", "/")).expanduser()


_ANY_CASE = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
_ONE_OR_MANY = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)

Identifier = Annotated[str, _parsed(_one_part)]
Identifiers = Annotated[tuple[Identifier, ...], _ONE_OR_MANY]
FullName = Annotated[Name, _parsed(Name.parse)]
NamePattern = Annotated[Pattern, _parsed(Pattern.parse)]
Patterns = Annotated[tuple[NamePattern, ...], _ONE_OR_MANY]
Prefix = Annotated[Parts, _parsed(parse_parts)]
RelativePath = Annotated[Path, AfterValidator(_beside_the_file)]
Also = Literal["procedures", "functions", "streams", "tasks", "stages", "file_formats", "tags"]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        folded = {str(key).strip().lower(): value for key, value in given.items()}
        if len(folded) != len(given):
            raise ValueError("a key appears twice, in different letter case. Keep one")
        for key in folded:
            if key not in cls.model_fields:
                hint = did_you_mean(key, cls.model_fields) or f" The keys here are: {', '.join(cls.model_fields)}."
                raise ValueError(f"unknown key {key!r}.{hint}")
            if key in ("where", "mask") and folded[key] is None:
                raise ValueError(f"{key} has no value, so it would hide nothing. Give it one, or remove the key")
        return {key: value for key, value in folded.items() if value is not None}


class Side(_Section):
    """One of the two accounts."""

    connection: str
    account: str
    warehouse: Identifier | None = None
    metadata_database: Identifier | None = None
    share_restrictions: bool = True  # only of the source

    @field_validator("account")
    @classmethod
    def _organization_and_account(cls, account: str) -> str:
        found = re.fullmatch(r"([A-Z][A-Z0-9]*)[.-]([A-Z][A-Z0-9_]*)", account.strip().upper())
        if not found:
            raise ValueError(
                "write it as ORGANIZATION.ACCOUNT, as SELECT CURRENT_ORGANIZATION_NAME(), CURRENT_ACCOUNT_NAME() shows"
            )
        return f"{found[1]}.{found[2]}"


class Budget(_Section):
    """The most that one run may rebuild."""

    gigabytes: float | None = Field(default=None, ge=0)
    statements: int | None = Field(default=None, ge=0)
    minutes: float | None = Field(default=None, ge=0)


def _sql(value: object) -> str:
    if not isinstance(value, str | int) or not str(value).strip():
        raise ValueError("expected SQL here. In YAML, put quotes around SQL that has a comma, a colon or braces")
    return str(value).strip()


Sql = Annotated[str, PlainValidator(_sql)]


class SqlMask(_Section):
    """A column's value on the target, computed from the source's row."""

    sql: Sql


Mask = Literal["hash", "erase"] | SqlMask


def _mask(value: object) -> object:
    if isinstance(value, dict | SqlMask):
        return SqlMask.model_validate(value)
    if str(value).strip().lower() not in ("hash", "erase"):
        raise ValueError("use hash, erase or {sql: EXPRESSION}")
    return str(value).strip().lower()


class _Defaults(_Section):
    """Top-level settings that `objects` can override."""

    rows: Annotated[Literal["replay", "exact"], _ANY_CASE] = "replay"
    on_drift: Annotated[Literal["fail", "warn", "reconcile"], _ANY_CASE] = "fail"
    on_stale: Annotated[Literal["warn", "fail", "reconcile"], _ANY_CASE] = "warn"
    on_unresolved: Annotated[Literal["fail", "copy"], _ANY_CASE] = "fail"
    on_target_edit: Annotated[Literal["overwrite", "keep", "fail"], _ANY_CASE] = "overwrite"
    clock: Annotated[Literal["now", "original"], _ANY_CASE] = "original"
    lineage: Annotated[Literal["columns", "tables"], _ANY_CASE] = "columns"
    statement_timeout: int | None = Field(default=None, ge=1, le=604_800)


class ObjectSettings(_Defaults):
    """All the settings for one object."""

    action: Annotated[Literal["copy"] | None, _ANY_CASE] = None
    sql_file: RelativePath | None = None
    ignore_columns: Annotated[tuple[Identifier, ...], _ONE_OR_MANY] = ()
    overwrite: bool = False
    warehouse: Identifier | None = None
    on_stream: Annotated[Literal["block", "replay_as_inserts"], _ANY_CASE] = "block"
    on_policy: Annotated[Literal["block", "accept_masked", "omit_columns"], _ANY_CASE] = "block"
    target_policies: dict[FullName, FullName] = Field(default_factory=dict)
    where: Sql | None = None
    mask: dict[Identifier, Annotated[Mask, PlainValidator(_mask)]] = Field(default_factory=dict)


class Config(_Defaults):
    """A migration file."""

    name: str
    source: Side
    target: Side
    map: dict[Prefix, Prefix] = Field(min_length=1)
    select: Patterns = Field(min_length=1)
    exclude: Patterns = ()
    external: Patterns = ()
    shared_databases: dict[Identifier, Identifier] = Field(default_factory=dict)
    also: Annotated[tuple[Annotated[Also, _ANY_CASE], ...], _ONE_OR_MANY] = ()
    schedule: str | None = None
    after_assets: Annotated[tuple[str, ...], _ONE_OR_MANY] = ()
    dag_per_schema: bool = False
    one_task: bool = False
    snapshot: bool | Literal["as_read"] = False
    lineage_wait: float = Field(default=120, ge=0)
    sql_dirs: Annotated[tuple[RelativePath, ...], _ONE_OR_MANY] = ()
    approved: RelativePath | None = None
    threads: int = Field(default=8, ge=1, le=64)
    budget: Budget = Budget()
    roles: dict[Identifier, Identifiers] = Field(default_factory=dict)
    readers: Identifiers = ()
    before: Annotated[tuple[str, ...], _ONE_OR_MANY] = Field(default=(), repr=False)
    after: Annotated[tuple[str, ...], _ONE_OR_MANY] = Field(default=(), repr=False)
    objects: dict[NamePattern, ObjectSettings] = Field(default_factory=dict)

    @field_validator("name")
    @classmethod
    def _usable_in_names(cls, name: str) -> str:
        # Two underscores separate the name from what follows it in DAG ids, shares and tables.
        if len(name) > 64 or not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*(?:[_-][A-Za-z0-9]+)*", name):
            raise ValueError("use up to 64 letters and digits, starting with a letter, with single _ or - between them")
        return name

    @field_validator("snapshot", mode="wrap")
    @classmethod
    def _one_of_three(cls, value: object, validate: ValidatorFunctionWrapHandler) -> object:
        try:
            return validate(value.strip().lower() if isinstance(value, str) else value)
        except ValidationError:
            raise ValueError("use true, false or as_read") from None

    @field_validator("map")
    @classmethod
    def _like_to_like(cls, rules: dict[Parts, Parts]) -> dict[Parts, Parts]:
        for source, target in rules.items():
            if len(source) != len(target) or len(source) > 3:
                raise ValueError(
                    f"{spell(*source)} cannot become {spell(*target)}. "
                    "Map a database to a database, a schema to a schema, or an object to an object"
                )
        return rules

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.source.account == self.target.account:
            raise ValueError(f"source and target are both {self.source.account}. A share needs two accounts")
        if not self.target.share_restrictions:
            raise ValueError("share_restrictions is under target. Move it to source, whose share it is")
        if self.one_task and self.dag_per_schema:
            raise ValueError("one_task and dag_per_schema are both true. Keep one")
        shared = [*self.names.source_databases, self.source.metadata_database]
        for database, imported in self.shared_databases.items():
            if database not in shared:
                raise ValueError(f"shared_databases names {spell(database)}, which is not in map. Add it or remove it")
            if imported in self.names.target_databases or list(self.shared_databases.values()).count(imported) > 1:
                raise ValueError(f"shared_databases: {spell(imported)} is used twice. Give each import its own name")
        return self

    @cached_property
    def names(self) -> NameMap:
        return NameMap(self.map)

    @cached_property
    def reduces(self) -> bool:
        """Whether any table is filtered or masked."""
        return any(settings.where or settings.mask for settings in self.objects.values())

    @property
    def grantees(self) -> tuple[str, ...]:
        """The target's roles under `roles` and `readers`."""
        return tuple(dict.fromkeys([*(role for mapped in self.roles.values() for role in mapped), *self.readers]))

    def also_moves(self, kind: str) -> bool:
        return f"{kind.replace(' ', '_')}s" in self.also

    def is_excluded(self, name: Name) -> bool:
        return matches_any(self.exclude, name)

    def is_external(self, name: Name) -> bool:
        return matches_any(self.external, name)

    def settings_for(self, name: Name) -> ObjectSettings:
        """The top-level settings, overridden by `objects`. The more specific pattern wins, then the later one."""
        settings = self._object_defaults
        for pattern in sorted((key for key in self.objects if key.matches(name)), key=lambda key: key.fixed_parts):
            given = self.objects[pattern]
            update = {key: getattr(given, key) for key in given.model_fields_set}
            # Masks add up, so that a rule for one table never unmasks a column that a pattern masks.
            settings = settings.model_copy(update=update | {"mask": settings.mask | given.mask})
        return settings

    def matching_filters(self, name: Name) -> dict[str, str]:
        """Each `where` that matches the table, by its key. Only the most specific one applies."""
        return {str(key): it.where for key, it in self.objects.items() if it.where and key.matches(name)}

    def replaces_filter(self, table: Name, other: Name) -> bool:
        """Whether the table's `where` answers for the other's. A pattern's was not written with those rows in mind."""
        where = self.settings_for(table).where
        return bool(where) and (table in self.filtered_by_name or where == self.settings_for(other).where)

    @cached_property
    def filtered_by_name(self) -> frozenset[Name]:
        return frozenset(key.name for key, settings in self.objects.items() if key.name and settings.where)

    @cached_property
    def _object_defaults(self) -> ObjectSettings:
        return ObjectSettings(**{key: getattr(self, key) for key in _Defaults.model_fields})
