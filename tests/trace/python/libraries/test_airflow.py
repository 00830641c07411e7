from tests.support.tracing import down, labels, read, unseen, up

CLASSIC = {
    "dags/sales.py": """
    from airflow import DAG
    from airflow.operators.python import PythonOperator
    from etl import export

    with DAG("sales") as dag:
        stage = SQLExecuteQueryOperator(
            task_id="stage",
            sql="INSERT INTO {{ params.to }} (total) SELECT total FROM orders WHERE day = '{{ ds }}'",
            params={"to": "staged"},
        )
        build = SnowflakeOperator(task_id="build", sql="sql/build.sql")
        out = PythonOperator(task_id="out", python_callable=export, op_kwargs={"table": "mart"})
        mail = BashOperator(task_id="mail", bash_command="python /opt/jobs/mail.py --all")
        tidy = SnowflakeOperator(task_id="tidy", sql="DELETE FROM logs")
        stage >> build >> [out] >> mail
    """,
    "dags/sql/build.sql": "CREATE OR REPLACE TABLE mart AS SELECT total FROM staged",
    "dags/etl.py": "def export(table): pd.read_sql_table(table, c).to_csv('mart.csv')",
    "jobs/mail.py": "pd.read_csv('mart.csv')",
}


def test_operators():
    repository = read(CLASSIC)
    tasks = {"sales", "sales.stage", "sales.build", "sales.out"}
    assert up(repository, "mart.csv") == tasks | {"export", "mart", "staged", "orders"}
    assert down(repository, "mart.csv") == {"mail.py", "sales.mail", "sales"}
    assert unseen(repository, "mart") == []


def test_a_dag_as_a_pipeline():
    pipeline = read(CLASSIC).trace("dag:sales").pipeline
    steps = [item.name for item in pipeline.steps if item.kind == "Airflow task" and item.name != "sales.tidy"]
    assert steps == ["sales.stage", "sales.build", "sales.out", "sales.mail"]
    assert "orders" in labels(pipeline.sources)
    assert "mart.csv" in labels(pipeline.consumers)


def test_taskflow_xcom_and_assets():
    repository = read(
        {
            "a.py": """
            from airflow.sdk import DAG, Asset, dag, task
            READY = Asset("ready")

            @dag(schedule=None)
            def nightly():
                @task
                def pull(): return pd.read_sql_table("orders", c)
                @task(task_id="store", outlets=[READY])
                def push(rows): rows.to_csv("a.csv")
                push(pull())
            nightly()

            def first(): return pd.read_csv("in.csv")
            def second(ti): ti.xcom_pull(task_ids="one").to_csv("b.csv")
            later = DAG(dag_id="later", schedule=[READY])
            PythonOperator(task_id="one", python_callable=first, dag=later)
            PythonOperator(task_id="two", python_callable=second, dag=later)
            """
        }
    )
    assert up(repository, "a.csv") == {"orders", "pull", "push", "nightly", "nightly.pull", "nightly.store"}
    assert {"ready", "later"} <= down(repository, "orders")
    assert {"in.csv", "first", "second", "later.one", "later.two"} <= up(repository, "b.csv")


def test_a_transfer_fills_its_table():
    code = "CopyFromExternalStageToSnowflakeOperator(task_id='copy', table='orders', stage='s')"
    assert up(read({"a.py": code}), "orders") == {"copy"}


def test_what_follows_a_task_group_or_one_of_several_assets():
    code = """
        with DAG("first"):
            @task_group
            def group():
                SQLColumnCheckOperator(task_id="check", table="t", column_mapping={"a": {}}, outlets=[Asset("x")])
            group() >> EmptyOperator(task_id="after")
            EmptyOperator(task_id="apart")
        DAG("second", schedule=Asset("y") | Asset("z") & Asset("x"))
        """
    assert down(read({"dag.py": code}), "t.a") == {"first", "first.check", "first.after", "x", "second"}


def test_mapped_included_and_unknown_work():
    code = """
        with DAG("d"):
            SQLExecuteQueryOperator.partial(task_id="mapped").expand(sql=["SELECT note FROM orders"])
            BigQueryInsertJobOperator(task_id="included", configuration={"query": {"query": "{% include 'q.sql' %}"}})
            SQLExecuteQueryOperator.partial(task_id="apart").expand(sql=["SELECT id FROM orders"])
            VendorOperator(task_id="unknown", table="orders")
        """
    repository = read({"d.py": code, "q.sql": "SELECT note FROM orders"})
    assert down(repository, "orders.note") == {"q.sql", "d", "d.mapped", "d.included", "d.unknown"}
