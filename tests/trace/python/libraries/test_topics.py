import pytest

from tests.support.tracing import read, soft, unseen, up


@pytest.mark.parametrize(
    ("code", "source", "target"),
    [
        ("[producer.send('b.v1', m.value) for m in KafkaConsumer('a.v1')]", "a.v1", "b.v1"),
        ("c = Consumer({}); c.subscribe(['a']); p.produce(topic='b', value=c.poll().value())", "a", "b"),
    ],
)
def test_reads_and_writes(code, source, target):
    repository = read({"job.py": code})
    assert up(repository, target) == {source, "job.py"}
    assert soft(repository, source) == {target, "job.py"}
    assert unseen(repository, target) == []
