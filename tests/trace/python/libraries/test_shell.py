import json

import pytest

from tests.support.tracing import down, read, unseen

FILES = {"jobs/export.py": "cur.execute('SELECT a FROM t')", "q.sql": "SELECT a FROM t"}


@pytest.mark.parametrize(
    "code",
    [
        "subprocess.run(['psql', '-c', 'SELECT a FROM t'])",
        "os.system('psql -c \"SELECT a FROM t\" > out')",
        "subprocess.check_call('snowsql -f q.sql', shell=True)",
        "subprocess.run(['python', '-m', 'jobs.export'])",
        "os.system(\"bash -c 'python jobs/export.py; echo done'\")",
    ],
)
def test_a_command_runs_sql_or_a_script(code):
    repository = read(FILES | {"a.py": f"def go(): {code}\ndef idle(): os.system('echo \"t')"})
    assert down(repository, "t.a") == {"export.py", "q.sql", "go"}
    assert unseen(repository, "t.a") == []


@pytest.mark.parametrize("start", ["!", "%%bash\n"])
def test_a_notebook_runs_a_command(start):
    cells = [{"cell_type": "code", "source": f"{start}psql -c 'SELECT a FROM t'"}]
    assert down(read({"n.ipynb": json.dumps({"cells": cells})}), "t.a") == {"n.ipynb"}
