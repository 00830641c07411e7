import json

import pytest

from tests.support.tracing import read, soft, unseen, up


@pytest.mark.parametrize(
    ("code", "source", "target"),
    [
        ("# MAGIC %sql\n# MAGIC INSERT INTO b\n# MAGIC SELECT x FROM a", "a", "b"),
    ],
)
def test_reads_and_writes(code, source, target):
    repository = read({"job.py": code})
    assert up(repository, target) == {source, "job.py"}
    assert soft(repository, source) == {target, "job.py"}
    assert unseen(repository, target) == []


@pytest.mark.parametrize(
    "cell", ["%%sql select note\nfrom orders", "%%R\nq('select note from orders')", "%scala\nq(orders, note)"]
)
def test_a_cell_in_another_language_is_not_passed_over(cell):
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": cell}]})
    repository = read({"s.sql": "CREATE TABLE orders (id int, note text)", "n.ipynb": notebook})
    assert (soft(repository, "orders.note"), soft(repository, "orders.id")) == ({"n.ipynb"}, set())
