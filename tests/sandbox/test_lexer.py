import pytest

from airflow_lineage_migrate.sandbox.lexer import number_placeholders, quote, split, unquote


@pytest.mark.parametrize(
    ("script", "statements"),
    [
        ("a; b;", ["a", "b"]),
        ("a ';' \";\" $$;$$ /* ; */ -- ;\n; -- end", ["a ';' \";\" $$;$$ /* ; */ -- ;"]),
        ("BEGIN; a; COMMIT", ["BEGIN", "a", "COMMIT"]),
        ("BEGIN NAME x; a", ["BEGIN NAME x", "a"]),
        ("BEGIN IF (x) THEN a; END IF; b CASE END; END; c", ["BEGIN IF (x) THEN a; END IF; b CASE END; END", "c"]),
        ("CREATE x AS DECLARE n INT; BEGIN a; END; c", ["CREATE x AS DECLARE n INT; BEGIN a; END", "c"]),
        (" -- nothing", []),
    ],
)
def test_split(script, statements):
    assert split(script) == statements


def test_strings():
    assert unquote(r"'a''b\'\n\x41\u00e9\d'") == "a'b'\nAéd"
    assert unquote(quote("\\'\n")) == "\\'\n"


def test_only_real_placeholders_are_numbered():
    assert number_placeholders("?,'?',?") == " :1,'?', :2"
