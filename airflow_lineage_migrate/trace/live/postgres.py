"""Read a PostgreSQL database's catalog, as DDL for the same reader that takes SQL files."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from airflow_lineage_migrate.errors import UsageError
from airflow_lineage_migrate.trace.database.catalog import Context
from airflow_lineage_migrate.trace.database.scripts import Database
from airflow_lineage_migrate.trace.graph import Link, Location, connect

CONNECT_SECONDS = 10
_URL_START = re.compile(r"postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)
_BAD_URL = (
    "--live takes a Snowflake connection's name or a URL such as postgresql://user@host:5432/db. "
    "In a password, write @ as %40, / as %2F and % as %25, or set PGPASSWORD instead."
)
_OWN = """(SELECT oid FROM pg_namespace WHERE nspname <> 'information_schema' AND nspname !~ '^pg_')"""
_DDL = (
    f"""SELECT format('CREATE TABLE %s (%s)%s', c.oid::regclass,
          (SELECT string_agg(quote_ident(attname) || ' text' || CASE WHEN attgenerated = '' THEN ''
                    ELSE ' GENERATED ALWAYS AS (' || pg_get_expr(adbin, adrelid) || ')' END, ', ' ORDER BY attnum)
           FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
           WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
          (SELECT ' INHERITS (' || string_agg(inhparent::regclass::text, ', ') || ')'
           FROM pg_inherits WHERE inhrelid = c.oid))
        FROM pg_class c WHERE relkind IN ('r', 'p', 'f') AND relnamespace IN {_OWN} ORDER BY c.oid""",
    f"""SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid))
        FROM pg_constraint WHERE contype IN ('p', 'f', 'u', 'c') AND conrelid <> 0 AND connamespace IN {_OWN}
        ORDER BY oid""",
    f"""SELECT format('CREATE %s VIEW %s AS %s', CASE relkind WHEN 'm' THEN 'MATERIALIZED' END, oid::regclass,
                      pg_get_viewdef(oid))
        FROM pg_class WHERE relkind IN ('v', 'm') AND relnamespace IN {_OWN} ORDER BY oid""",
    f"""SELECT pg_get_functiondef(p.oid) FROM pg_proc p JOIN pg_language l ON l.oid = prolang
        WHERE prokind IN ('f', 'p') AND lanname NOT IN ('c', 'internal') AND pronamespace IN {_OWN}
          AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = p.oid AND deptype = 'e') ORDER BY p.oid""",
    "SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal ORDER BY oid",
    "SELECT definition FROM pg_rules WHERE schemaname <> 'pg_catalog' ORDER BY 1",
    """SELECT format('CREATE POLICY %I ON %I.%I USING (%s) WITH CHECK (%s)',
                     policyname, schemaname, tablename, qual, with_check) FROM pg_policies ORDER BY 1""",
)
_VIEW_DEPENDENCIES = f"""
    SELECT DISTINCT tn.nspname, t.relname, attname, vn.nspname, v.relname
    FROM pg_depend d JOIN pg_rewrite r ON r.oid = d.objid AND d.classid = 'pg_rewrite'::regclass
    JOIN pg_class v ON v.oid = r.ev_class JOIN pg_namespace vn ON vn.oid = v.relnamespace
    JOIN pg_class t ON t.oid = d.refobjid JOIN pg_namespace tn ON tn.oid = t.relnamespace
    JOIN pg_attribute ON (attrelid, attnum) = (t.oid, d.refobjsubid)
    WHERE r.rulename = '_RETURN' AND v.oid <> t.oid AND vn.oid IN {_OWN} ORDER BY 1, 2, 3, 4, 5"""


@dataclass(frozen=True)
class PostgresCatalog:
    location: Location  # Names the database, but neither user nor password.
    statements: list[str]
    view_dependencies: list[tuple[str, ...]]

    def add_definitions(self, database: Database) -> None:
        for statement in self.statements:
            database.read(statement, self.location, "postgres")

    def add_dependencies(self, database: Database) -> None:
        """PostgreSQL's own record, which also covers a view whose SQL could not be read."""
        context = Context(self.location, "postgres")
        for schema, name, column, view_schema, view_name in self.view_dependencies:
            for table in database.catalog.find((schema, name), context):
                for view in database.catalog.find((view_schema, view_name), context):
                    connect(table.find_column(column) or table, view, Link.BREAKS)


def is_address(connection: str) -> bool:
    """Anything that may hold a password, and so must never be echoed as a connection's name."""
    return any(sign in connection for sign in ("://", "=", "@"))


def read_catalog(url: str) -> PostgresCatalog:
    try:
        import psycopg
    except ImportError:
        raise UsageError(
            'PostgreSQL needs an extra. In a clone of the project, run: pip install ".[postgres]"'
        ) from None
    settings = _settings(url)
    try:
        with psycopg.connect(**{"connect_timeout": CONNECT_SECONDS, **settings}) as connection:
            connection.read_only = True
            connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            connection.execute("SET LOCAL search_path = pg_catalog")  # So that every name comes with its schema.
            connection.execute("SET LOCAL lock_timeout = '30s'")
            statements = [row[0] for query in _DDL for row in connection.execute(query) if row[0]]
            dependencies = connection.execute(_VIEW_DEPENDENCIES).fetchall()
            return PostgresCatalog(Location(f"PostgreSQL {connection.info.dbname}"), statements, dependencies)
    except psycopg.Error as error:
        message = " ".join(str(error).split())
        message = message.replace(settings["password"], "***") if settings.get("password") else message
        raise UsageError(f"Cannot read the PostgreSQL database: {message}. Check the URL and the login.") from None


def _settings(url: str) -> dict[str, Any]:
    """A password with a bare @ or / would be taken for a host, and come back in an error. Such a URL is refused."""
    import psycopg

    start = _URL_START.match(url)
    rest = url[start.end() :] if start else ""
    login = re.sub(r"\?\w+=.*", "", rest).rpartition("@")[0]
    if not start or re.search(r"[@/]", login):
        raise UsageError(_BAD_URL)
    try:
        settings: dict[str, Any] = psycopg.conninfo.conninfo_to_dict(f"postgresql://{rest}")
    except (psycopg.Error, UnicodeError):
        raise UsageError(_BAD_URL) from None
    if not re.fullmatch(r"[\d,]*", str(settings.get("port", ""))):
        raise UsageError(_BAD_URL)
    return settings
