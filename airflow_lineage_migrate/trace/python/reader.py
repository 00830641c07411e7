"""Add a repository's Python files and notebooks to the graph."""

from __future__ import annotations

from collections.abc import Iterable

from airflow_lineage_migrate.trace.apps.models import Models
from airflow_lineage_migrate.trace.graph import Location
from airflow_lineage_migrate.trace.python.interpreter import Interpreter
from airflow_lineage_migrate.trace.python.libraries.airflow import Airflow
from airflow_lineage_migrate.trace.python.libraries.files import Files
from airflow_lineage_migrate.trace.python.libraries.orm import Orm
from airflow_lineage_migrate.trace.python.libraries.serializers import Serializers
from airflow_lineage_migrate.trace.python.libraries.shell import Shell
from airflow_lineage_migrate.trace.python.libraries.spark import Spark
from airflow_lineage_migrate.trace.python.libraries.sql import Sql
from airflow_lineage_migrate.trace.python.libraries.topics import Topics
from airflow_lineage_migrate.trace.python.libraries.unknown import Unknown
from airflow_lineage_migrate.trace.python.libraries.web import Web
from airflow_lineage_migrate.trace.python.modules import Modules


def read_python(files: Iterable[tuple[str, Location]], models: Models) -> list[tuple[str, Location]]:
    """Returns the GraphQL schemas that were found in strings."""
    modules = Modules(models.graph)
    for text, location in files:
        modules.add(text, location)
    interpreter = Interpreter(models.database, modules)
    orm, sql, paths, topics = Orm(interpreter, models), Sql(interpreter), Files(interpreter), Topics(interpreter)
    serializers, shell = Serializers(interpreter, orm), Shell(interpreter, sql)
    # The first to know a call handles it, so the more particular come first.
    interpreter.libraries = [
        Airflow(interpreter, sql, paths, shell),
        shell,
        orm,
        serializers,
        Spark(interpreter, sql, paths, topics),
        sql,
        Web(interpreter, serializers),
        paths,
        topics,
        Unknown(interpreter),
    ]
    interpreter.run()
    return serializers.schemas
