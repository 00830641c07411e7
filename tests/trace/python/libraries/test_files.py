import pytest

from tests.support.tracing import read, soft, unseen, up


@pytest.mark.parametrize(
    ("code", "source", "target"),
    [
        ("pl.scan_csv('a.csv').sink_parquet(os.path.join('out', 'b.parquet'))", "a.csv", "out/b.parquet"),
        ("Path('b.txt').write_text(open('a.txt').read())", "a.txt", "b.txt"),
        ("json.dump(json.load(open('a.json')), open('b.json', mode='w'))", "a.json", "b.json"),
        ("shutil.copy('a.csv', 'b.csv')", "a.csv", "b.csv"),
        ("s3.upload_file('a.csv', 'lake', 'x/a2.csv')", "a.csv", "s3://lake/x/a2.csv"),
    ],
)
def test_reads_and_writes(code, source, target):
    repository = read({"job.py": code})
    assert up(repository, target) == {source, "job.py"}
    assert soft(repository, source) == {target, "job.py"}
    assert unseen(repository, target) == []
