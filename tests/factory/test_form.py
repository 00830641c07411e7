import pytest
from airflow.sdk.exceptions import ParamValidationError

from airflow_lineage_migrate.factory.form import Choice, read_choice, trigger_form
from airflow_lineage_migrate.factory.layout import shape_of
from airflow_lineage_migrate.names import Name
from tests.support.airflow import made_up_plan


def test_the_form_offers_the_plans_schemas_and_no_others():
    schemas = trigger_form(shape_of(made_up_plan({"P.A.T": [], 'P."b c".T': []})))["schemas"]
    assert schemas.schema["examples"] == ['P."b c"', "P.A"]
    with pytest.raises(ParamValidationError):
        schemas.resolve(["P.NOPE"])


def test_schemas_and_patterns_add_up():
    choice = read_choice({"schemas": ['P."b*"'], "objects": ["p.a.fact_*", " "], "force": True})
    names = [Name("P", "b*", "T"), Name("P", "A", "FACT_X"), Name("P", "bc", "T"), Name("P", "A", "DIM")]
    assert [any(pattern.matches(name) for pattern in choice.patterns) for name in names] == [True, True, False, False]
    assert (choice.force, choice.include_upstream) == (True, False)


def test_an_empty_form_means_everything():
    assert read_choice({"schemas": None, "objects": []}) == Choice()
