from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan.model import Recipe, Step
from airflow_lineage_migrate.planner.compile import column_flow
from airflow_lineage_migrate.planner.compile.column_flow import Flows, follow
from airflow_lineage_migrate.planner.compile.feeds import Feed, Followed
from airflow_lineage_migrate.planner.compile.known_flows import follow_once
from airflow_lineage_migrate.sql.column import Column
from airflow_lineage_migrate.sql.memo import Memo, using

A, T = Name("D", "S", "A"), Name("D", "S", "T")
COLUMNS = [Column(name, "VARCHAR") for name in "XYZ"]
LOAD = "INSERT INTO D.S.T (x) SELECT id FROM D.S.A WHERE day = '2026-01-{:02}'"


def recipe(night, *statements):
    return Recipe(body=tuple(Step(sql, "history", f"{night}-{n}") for n, sql in enumerate(statements)))


def test_a_remembered_result_has_tonights_query_ids_and_follows_its_inputs(monkeypatch):
    keyed, flows = "INSERT INTO D.S.T SELECT *, UUID_STRING() FROM D.S.A WHERE day > '{}'", Flows({A: ["ID", "DAY"]})
    with using(Memo()):
        follow_once(recipe(1, keyed.format(1)), T, COLUMNS, flows)
        second = recipe(2, keyed.format(2))
        expected = follow(second, T, COLUMNS, flows)
        with monkeypatch.context() as patch:
            patch.setattr(column_flow, "analyse", None)
            assert follow_once(second, T, COLUMNS, flows) == expected
        assert expected.feeds["Z"].key_makers == {"2-0"}
        flows.followed[A] = Followed({"ID": Feed(volatile={"random"})})
        assert follow_once(second, T, COLUMNS, flows).feeds["X"].volatile == {"random"}
        flows.columns[A] = ["DAY", "ID"]
        assert follow_once(second, T, COLUMNS, flows).feeds["X"].sources == {(A, "DAY")}


def test_repeats_are_not_parsed_once_they_add_nothing(monkeypatch):
    parsed, analyse = [], column_flow.analyse
    monkeypatch.setattr(column_flow, "analyse", lambda sql: parsed.append(sql) or analyse(sql))
    shift = "UPDATE D.S.T SET z = y, y = x"  # It adds nothing at first, and more after the loads.
    statements = [shift] * 3 + [LOAD.format(day) for day in range(1, 29)] + [shift] * 2
    followed = follow(recipe(1, *statements), T, COLUMNS, Flows({A: ["ID", "DAY"]}))
    assert (followed.feeds["Z"].sources, followed.written["1-30"]) == ({(A, "ID")}, {"X"})
    assert len(parsed) < 10
