import pytest

from airflow_lineage_migrate.demo.folder import demo_folder
from airflow_lineage_migrate.errors import UsageError


def test_a_second_demo_clears_what_the_first_left_and_nothing_else(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with demo_folder(tmp_path):
        (tmp_path / "airflow").mkdir()
    with demo_folder(tmp_path):
        assert not (tmp_path / "airflow").exists()
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_someones_own_airflow_home_is_left_alone(tmp_path):
    (tmp_path / "airflow").mkdir()
    for _ in range(2):
        with pytest.raises(UsageError, match="did not make it"), demo_folder(tmp_path):
            pass
    assert [path.name for path in tmp_path.iterdir()] == ["airflow"]


def test_two_demos_cannot_share_a_folder(tmp_path):
    with demo_folder(tmp_path), pytest.raises(UsageError, match="Another demo"), demo_folder(tmp_path):
        pass


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="Cannot write in"), demo_folder(tmp_path / "file"):
        pass
