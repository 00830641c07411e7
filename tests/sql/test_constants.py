import pytest

from airflow_lineage_migrate.sql.constants import as_operand


@pytest.mark.parametrize(
    ("expression", "operand"),
    [
        ("7", "7"),
        ("(1 + 2) * 3 - -1", "10"),
        ("1 - 2", "(1 - 2)"),
        ("7 / 2", "(7 / 2)"),
        ("1.5 + 1", "(1.5 + 1)"),
        ("'1' + 1", "('1' + 1)"),
        ("9" * 38 + " + 1", f"({'9' * 38} + 1)"),
        ("$$a$$", "'a'"),
        ("UPPER('raw.' || 'log_') || (2000 + 24)", "'RAW.LOG_2024'"),
        ("CONCAT('a', 007, LOWER('B'))", "'a7b'"),
        ("'a' || NULL", "('a' || NULL)"),
        ("(SELECT 1)", "((SELECT 1))"),
    ],
)
def test_only_what_is_certain_is_worked_out(expression, operand):
    assert as_operand(expression) == operand
