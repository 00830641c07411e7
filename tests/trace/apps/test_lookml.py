from tests.support.tracing import down, read, unseen

FILES = {
    "schema.sql": "CREATE TABLE mart.orders (id int, cents int, made date, status text, note text);",
    "sales.view.lkml": """
        view: sales {
          sql_table_name: "MART"."ORDERS" ;;
          dimension: status {}
          dimension: amount { sql: ${TABLE}."CENTS" / 100 ;; }
          dimension_group: created { type: time sql: ${TABLE}.made ;; }
          dimension: age { sql: now() - ${created_date} ;; }
          measure: revenue { type: sum sql: ${amount} ;; filters: [status: "paid"] }
        }
        view: facts {
          derived_table: { sql: SELECT id, max(note) AS last FROM mart.orders GROUP BY 1 ;; }
          dimension: last_note { sql: ${TABLE}.last ;; }
        }
        """,
    "shop.model.lkml": "explore: money { from: sales }",
    "board.dashboard.lookml": "- dashboard: board\n  elements:\n  - fields: [sales.revenue]",
}


def test_fields_explores_and_dashboards():
    repository = read(FILES)
    assert down(repository, "orders.cents") == {"sales.amount, sales.revenue", "money", "board"}
    assert down(repository, "orders.made") == {"sales.created, sales.age", "money"}
    assert down(repository, "orders.status") == {"sales.status, sales.revenue", "money", "board"}
    assert down(repository, "orders.note") == {"facts.last_note"}
    assert repository.trace("orders.cents").downstream[0].location.line == 4


def test_broken_lookml_is_named():
    assert unseen(read(FILES | {"bad.lkml": "view: a { sql_table_name: b ;; ; }"}), "orders") == [
        "bad.lkml: It is not valid LookML."
    ]


def test_a_view_is_known_by_its_table_name_and_by_its_name_in_an_explore():
    more = {
        "a.lkml": "view: sums { derived_table: { sql: SELECT id FROM ${sales.SQL_TABLE_NAME} ;; } dimension: id {} }",
        "cash.dashboard.lookml": "- dashboard: cash\n  elements:\n  - fields: [money.revenue]",
    }
    repository = read(FILES | more)
    assert "sums.id" in down(repository, "orders.id")
    assert "cash" in down(repository, "orders.cents")


def test_explore_sql_native_derived_tables_and_liquid():
    looks = """
        view: o {
          sql_table_name: {% if small %} recent {% else %} orders {% endif %} ;;
          dimension: note {}
          dimension: id { html: {{ note._value }} ;; }
        }
        view: notes { derived_table: { explore_source: o { column: n { field: o.note } } } }
        explore: o { sql_always_where: ${TABLE}.live ;; }
        """
    repository = read({"a.lkml": looks})
    assert down(repository, "recent.note") == down(repository, "orders.note") == {"o.note, o.id", "notes", "o"}
    assert down(repository, "orders.live") == {"o"}
