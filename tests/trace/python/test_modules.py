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
