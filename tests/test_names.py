import random

import pytest

from airflow_lineage_migrate.errors import UsageError
from airflow_lineage_migrate.names import Name, NameMap, Pattern, identifier, literal, parse_parts, spell
from airflow_lineage_migrate.sql.tokens import string_value

ODD = "aZ_9$ .\"'\\*?%é日\n;-"


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("db.Mart.t$1", ("DB", "MART", "T$1")),
        ('db."Mart v1.2"."a ""b"""', ("DB", "Mart v1.2", 'a "b"')),
        ("db..t", ("DB", "PUBLIC", "T")),
        (" db . s . t ", ("DB", "S", "T")),
    ],
)
def test_case_folds_unless_quoted(text, parts):
    assert parse_parts(text) == parts


@pytest.mark.parametrize("text", ["", "a.", ".a", "a b", '"open', "a-b", "1a", '""', "a" * 256, "a...b"])
def test_what_is_no_name_is_refused(text):
    with pytest.raises(UsageError, match="is not a Snowflake name"):
        parse_parts(text)


def test_reserved_words_are_quoted_only_for_sql():
    name = Name("DB", "ORDER", "low")
    assert (str(name), name.sql) == ('DB.ORDER."low"', 'DB."ORDER"."low"')


def test_any_name_and_string_survive_being_written_and_read():
    chance = random.Random(1)
    for _ in range(2000):
        parts = tuple("".join(chance.choices(ODD, k=chance.randint(1, 6))) for _ in range(3))
        assert parse_parts(spell(*parts)) == parse_parts(identifier(*parts)) == parts
        assert Pattern.parse(spell(*parts)).name == parts
        assert string_value(literal(parts[0])) == parts[0]


def test_noise_is_parsed_or_refused_with_a_message():
    chance = random.Random(2)
    outcomes = set()
    for _ in range(5000):
        text = "".join(chance.choices(ODD + "ab..", k=chance.randint(0, 8)))
        for parse in (parse_parts, Pattern.parse):
            try:
                outcomes.add(bool(parse(text)))
            except UsageError:
                outcomes.add(False)
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        ("db.*", True),
        ("DB.MART", True),
        ("db.m*.fact_*", True),
        ("*.*.*_sales", True),
        ("db.mart.fact_sale?", True),
        ("db.mart.*a*a*s", True),
        ("db.mart.fact", False),
        ('db.mart."*"', False),
        ("db.raw.*", False),
    ],
)
def test_patterns(pattern, matches):
    assert Pattern.parse(pattern).matches(Name("DB", "MART", "FACT_SALES")) is matches


def test_the_most_specific_rule_wins():
    names = NameMap({("A",): ("X",), ("A", "RAW"): ("Y", "LANDING"), ("A", "RAW", "T"): ("Z", "S", "U")})
    targets = [names.target(Name.parse(text)) for text in ("a.m.t", "a.raw.v", "a.raw.t", "b.m.t")]
    assert list(map(str, targets)) == ["X.M.T", "Y.LANDING.V", "Z.S.U", "None"]
