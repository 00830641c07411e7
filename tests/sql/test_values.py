from airflow_lineage_migrate.sql.edit import apply_edits
from airflow_lineage_migrate.sql.values import (
    bind_edits,
    context_edits,
    read_assignments,
    read_parameters,
    variable_edits,
)


def test_variables_are_not_columns_or_text():
    text = "select $cut, $1, '$cut', a$cut, $other"
    assert apply_edits(text, variable_edits(text, {"CUT": "5"})) == "select 5, $1, '$cut', a$cut, $other"


def test_binds_are_not_paths_or_casts():
    text = "select ?, '?', ?, :day, v:day, v[0]:day, a::day, {'k':1}, (:1)"
    filled = apply_edits(text, bind_edits(text, {"1": "10", "2": "20", "DAY": "'x'"}))
    assert filled == "select 10, '?', 20, 'x', v:day, v[0]:day, a::day, {'k':1}, (10)"


def test_context_functions():
    text = "select current_date, current_date(), t.current_date, current_role, current_role()"
    filled = apply_edits(text, context_edits(text, {"CURRENT_DATE": "D", "CURRENT_ROLE": "R"}, ""))
    assert filled == "select D, D, t.current_date, current_role, R"


def test_assignments_and_parameters():
    assert read_assignments("set (a, b, c) = (1, 1 + 2, 'x' || '.y');") == {"A": "1", "B": "3", "C": "'x.y'"}
    assert read_parameters("alter session set timezone = 'UTC' week_start = 1") == {
        "TIMEZONE": "UTC",
        "WEEK_START": "1",
    }
    assert read_parameters("alter session unset timezone") == {"TIMEZONE": None}
