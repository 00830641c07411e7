import pytest

from tests.support.tracing import down, read


@pytest.mark.parametrize(
    ("operator", "arguments", "source", "target"),
    [
        ("SqlToS3Operator", "query='SELECT x FROM a', s3_bucket='l', s3_key='b.csv'", "a", "s3://l/b.csv"),
        ("PostgresToGCSOperator", "sql='SELECT x FROM a', bucket='l', filename='b.csv'", "a", "gs://l/b.csv"),
        ("RedshiftToS3Operator", "schema='m', table='a', s3_bucket='l', s3_key='b.csv'", "m.a", "s3://l/b.csv"),
        ("S3ToRedshiftOperator", "s3_bucket='l', s3_key='a.csv', schema='m', table='b'", "a.csv", "m.b"),
        ("S3ToSqlOperator", "s3_key='s3://l/a.csv', table='b'", "s3://l/a.csv", "b"),
        ("BigQueryInsertJobOperator", "configuration={'query': {'query': 'INSERT INTO b SELECT x FROM a'}}", "a", "b"),
    ],
)
def test_an_operator_moves_data(operator, arguments, source, target):
    repository = read({"dag.py": f"with DAG('d'):\n    {operator}(task_id='move', {arguments})"})
    assert {"d.move", target} <= down(repository, source)
