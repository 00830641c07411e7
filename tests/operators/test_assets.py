from dataclasses import replace

from airflow_lineage_migrate.config import load_config
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.operators.assets import Provenance, table_assets
from airflow_lineage_migrate.plan.model import Edge, SourceLineage
from tests.support.airflow import made_up_plan, write_migration

BASE, DERIVED = made_up_plan({"P.A.T": [], "P.B.U": ["P.A.T"]}).objects.values()
SOURCE, TARGET = "snowflake://sandbox-imcust", "snowflake://sandbox-imsdlc"


def reported(folder, planned):
    lineage = Provenance(load_config(write_migration(folder)), planned, ("q1",)).as_openlineage()
    (output,) = lineage.outputs
    columns = {
        column: [(field.namespace, field.name, field.field) for field in fields.inputFields]
        for column, fields in output.facets["columnLineage"].fields.items()
    }
    return [(found.namespace, found.name) for found in lineage.inputs], (output.namespace, output.name), columns


def test_a_copy_reports_the_edge_between_the_accounts(tmp_path):
    assert reported(tmp_path, replace(BASE, columns=("ID",))) == (
        [(SOURCE, "P.A.T")],
        (TARGET, "D.A.T"),
        {"ID": [(SOURCE, "P.A.T", "ID")]},
    )


def test_a_replay_reports_its_inputs_under_their_target_names(tmp_path):
    rates = Name("P", "REF", "RATES")
    edges = (Edge(BASE.name), Edge(BASE.name, "PRICE", "TOTAL"))
    planned = replace(DERIVED, inputs=(BASE.name,), external=(rates,), lineage=SourceLineage(edges=edges))
    assert reported(tmp_path, planned) == (
        [(TARGET, "D.A.T"), (TARGET, "P.REF.RATES")],
        (TARGET, "D.B.U"),
        {"TOTAL": [(TARGET, "D.A.T", "PRICE")]},
    )


def test_a_slash_stays_inside_its_part_and_a_name_too_long_gets_no_asset():
    assert [asset.uri for asset in table_assets("O.A", Name("D", "a/b", "T"))] == ["snowflake://o-a/D/a%2Fb/T"]
    assert table_assets("O.A", Name("D", "S", "表" * 255)) == []
