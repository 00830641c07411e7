import pytest

from tests.support.tracing import read, soft, unseen, up


@pytest.mark.parametrize(
    ("code", "source", "target"),
    [
        ("spark.table('raw.a').write.mode('overwrite').saveAsTable('mart.b')", "raw.a", "mart.b"),
        ("spark.read.parquet('s3a://l/a/').write.format('delta').save('s3://l/b')", "s3://l/a", "s3://l/b"),
        ("spark.read.format('jdbc').option('dbtable', 'a').load().writeTo('b').append()", "a", "b"),
        ("spark.read.jdbc(url, '(SELECT x FROM a) q').write.options(dbtable='b').save()", "a", "b"),
        ("spark.readStream.option('subscribe', 'a').load().writeStream.option('topic', 'b').start()", "a", "b"),
        (
            "spark.read.csv('a.csv').createOrReplaceTempView('v'); spark.sql('SELECT x FROM v').write.json('b/')",
            "a.csv",
            "b",
        ),
        ("DeltaTable.forName(spark, 'b').alias('t').merge(spark.table('a'), 'x').execute()", "a", "b"),
        ("DeltaTable.forPath(spark, 's3://l/a').toDF().write.saveAsTable('b')", "s3://l/a", "b"),
    ],
)
def test_reads_and_writes(code, source, target):
    repository = read({"job.py": code})
    assert up(repository, target) == {source, "job.py"}
    assert soft(repository, source) == {target, "job.py"}
    assert unseen(repository, target) == []
