import json

import pytest

from airflow_lineage_migrate.errors import UsageError
from airflow_lineage_migrate.repo.dbt import manifest_models


def test_models_of_old_and_new_manifests(tmp_path):
    nodes = {
        "model.p.a": {"database": "D", "schema": "S", "alias": "A2", "compiled_code": "select 1"},
        "model.p.b": {"compiled_sql": "select 2", "config": {"materialized": "view"}},
        "model.p.c": {"language": "python", "compiled_code": "def model(): ..."},
        "test.p.t": {"compiled_code": "select 3"},
    }
    (path := tmp_path / "manifest.json").write_text(json.dumps({"nodes": nodes}), "utf-16")
    assert [(m.database, m.schema, m.alias, m.materialization, m.compiled_sql) for m in manifest_models(path)] == [
        ("D", "S", "A2", "", "select 1"),
        (None, None, "b", "view", "select 2"),
        (None, None, "c", "", None),
    ]


@pytest.mark.parametrize("text", ["{", "[]", '{"nodes": {"model.p.a": 1}}', "[" * 9999], ids=lambda text: text[:9])
def test_what_is_no_manifest(tmp_path, text):
    (path := tmp_path / "manifest.json").write_text(text)
    with pytest.raises(UsageError, match="dbt compile"):
        manifest_models(path)
