from tests.support.tracing import down, read, up


def test_spellings_of_one_path_meet():
    repository = read(
        {
            "w.py": "def w(day): pd.read_sql_table('t', c).to_csv(Path(__file__).parent / 'out' / f'day_{day}.csv')",
            "r.py": """
            def one(): return pd.read_csv('./out/day_2024.csv')
            def every(): return [pd.read_csv(p) for p in glob.glob('../out/day_*.csv')]
            def other(): return pd.read_csv('archive/day_2024.csv')
            """,
        }
    )
    assert {name for name in down(repository, "t") if "/" not in name} == {"w", "one", "every"}
    assert "t" in up(repository, "out/day_1999.csv")
