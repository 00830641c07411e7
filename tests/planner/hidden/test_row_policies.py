"""A copy of rows that a policy hides leaves only under that same policy."""

SETUP = """
CREATE ROW ACCESS POLICY raw.few AS (n NUMBER) RETURNS BOOLEAN -> CURRENT_ROLE() = 'ACCOUNTADMIN' OR n < 2;
CREATE ROW ACCESS POLICY raw.many AS (n NUMBER) RETURNS BOOLEAN -> n < 100;
ALTER TABLE raw.sales ADD ROW ACCESS POLICY raw.few ON (id);
CREATE TABLE cloned CLONE raw.sales;
CREATE TABLE loosened CLONE raw.sales; ALTER TABLE loosened DROP ROW ACCESS POLICY raw.few;
ALTER TABLE loosened ADD ROW ACCESS POLICY raw.many ON (id);
CREATE TABLE raw.gone (id NUMBER) WITH ROW ACCESS POLICY raw.few ON (id); INSERT INTO raw.gone VALUES (5);
CREATE TABLE heir CLONE raw.gone; DROP TABLE raw.gone;
"""
POLICIES = {"SAME": "few ON (id)", "OTHER": "many ON (id)", "ELSEWHERE": "few ON (buyer_id)"}


def test_only_the_same_policy_on_the_same_columns_lets_a_copy_go(shop):
    shop.source(SETUP)
    for name, policy in POLICIES.items():
        shop.source(f"CREATE TABLE {name} AS SELECT * FROM raw.sales")
        shop.source(f"ALTER TABLE {name} ADD ROW ACCESS POLICY raw.{policy}")
    shop.configure(objects={"PROD.MART.*": {"on_policy": "accept_masked", "action": "copy"}})
    plan = shop.plan("--dry-run", status=1)
    copied = {name.name for name, each in plan.objects.items() if each["action"] == "copy"}
    assert copied == {"SAME", "CLONED", "HEIR"}
    assert "give it the same policy" in plan["MART.OTHER"]["reason"]
