from pathlib import Path

import pytest

from airflow_lineage_migrate.errors import UsageError
from airflow_lineage_migrate.repo.files import natural_order, sql_files


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def found(root):
    return [path.relative_to(root).as_posix() for path in sql_files(root)]


def test_natural_order():
    names = ["V1__b.sql", "V1.1__a.sql", "V1_2__a.sql", "V1.10__a.sql", "V2__a.sql", "v10__a.sql"]
    assert sorted(set(names), key=lambda name: natural_order(Path(name))) == names


def test_any_letter_case_but_no_tool_folders(tmp_path):
    make(tmp_path, "a.SQL", "b.txt", "._a.sql", "node_modules/c.sql", "env/pyvenv.cfg", "env/d.sql", "e.sql/f.sql")
    assert found(tmp_path) == ["a.SQL", "e.sql/f.sql"]


def test_gitignore_at_every_level(tmp_path):
    make(tmp_path, ".git/HEAD", "db/a.tmp.sql", "db/keep.tmp.sql", "db/out/b.sql", "db/c.sql")
    (tmp_path / ".gitignore").write_bytes("*.tmp.sql\r\n/db/out/\r\n!\r\n".encode("utf-8-sig"))
    (tmp_path / "db/.gitignore").write_text("!keep.tmp.sql")
    assert found(tmp_path / "db") == ["c.sql", "keep.tmp.sql"]
    assert found(tmp_path / "db/out") == ["b.sql"]


def test_links_are_followed_once(tmp_path):
    make(tmp_path, "db/z/a.sql", "shared/b.sql")
    for name, target in {"loop": "db", "again": "db/z", "more": "shared", "self": "db/self"}.items():
        (tmp_path / "db" / name).symlink_to(tmp_path / target)
    assert found(tmp_path / "db") == ["more/b.sql", "z/a.sql"]


def test_a_missing_folder(tmp_path):
    with pytest.raises(UsageError, match="Cannot read"):
        sql_files(tmp_path / "absent")
