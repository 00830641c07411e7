"""Which constants beside a hidden column count as its values."""

import pytest

from tests.support.migration import SHOP

BUILT, BLOCKED = False, True
SETUP = """
CREATE TABLE raw.people (id NUMBER, email VARCHAR, dob DATE, ssn NUMBER); CREATE TABLE raw.users (email VARCHAR);
CREATE TABLE raw.events (id NUMBER, who VARCHAR, kind VARCHAR); CREATE TABLE raw.mails (email VARCHAR);
"""
JOINED = "p.id FROM raw.people p JOIN raw.events e ON "
PEOPLE = " AS v FROM raw.people"
DIGEST = "5ec2e7aa6c1f4d0b9e3a7c5d1f2b4a68"
CASES = {
    "joined": (JOINED + "e.who = p.email WHERE e.who <> 'SECRET'", BLOCKED),
    "joined_loosely": (JOINED + "LOWER(e.who) = TRIM(p.email) WHERE e.who LIKE 'SECRET%'", BLOCKED),
    "joined_by_hashes": (JOINED + "SHA2(LOWER(e.who)) = SHA2(p.email) WHERE e.who <> 'SECRET'", BLOCKED),
    "joined_by_like": (JOINED + "p.email ILIKE e.who WHERE e.who <> 'SECRET'", BLOCKED),
    "joined_by_case": (JOINED + "CASE p.email WHEN e.who THEN TRUE END WHERE e.who <> 'SECRET'", BLOCKED),
    "told_apart": (JOINED + "NOT p.email IS DISTINCT FROM e.who WHERE e.who <> 'SECRET'", BLOCKED),
    "joined_twice": (JOINED + "e.who = p.email JOIN raw.mails m ON m.email = e.who WHERE m.email = 'SECRET'", BLOCKED),
    "using": ("id FROM raw.people JOIN raw.mails m USING (email) WHERE m.email <> 'SECRET'", BLOCKED),
    "subquery": ("id FROM raw.events WHERE who IN (SELECT email FROM raw.people) AND who <> 'SECRET'", BLOCKED),
    "other_column": (JOINED + "e.who = p.email WHERE e.kind = 'click'", BUILT),
    "other_place": (JOINED + "(e.who, e.id) = (p.email, p.id) WHERE e.id = 77", BUILT),
    "both_hashed": ("id FROM raw.people p JOIN raw.users u ON u.email = p.email WHERE u.email <> 'SECRET'", BUILT),
    "date_difference": ("id FROM raw.people WHERE DATEDIFF(day, dob, '1971-03-12') = 0", BUILT),
    "difference": ("id FROM raw.people WHERE ssn - 987654321 = 0", BUILT),
    "digest": (f"id FROM raw.people WHERE MD5(email) <> '{DIGEST}'", BUILT),
    "case_fallback": ("CASE WHEN email IS NULL THEN 'missing' ELSE email END" + PEOPLE, BUILT),
    "else_fallback": ("CASE WHEN email IS NOT NULL AND TRIM(email) <> '' THEN email ELSE 'none' END" + PEOPLE, BUILT),
    "iff_fallback": ("IFF(email = '', 'none', email)" + PEOPLE, BUILT),
    "one_row": ("IFF(email IS NULL AND id = 7, 'SECRET', email)" + PEOPLE, BLOCKED),
    "other_test": ("IFF(id IS NULL, 'SECRET', email)" + PEOPLE, BLOCKED),
    "stars": ("IFF(id > 3, email, '***')" + PEOPLE, BUILT),
    "bound_by_a_cte": ("id FROM raw.people, (SELECT 'SECRET' AS last) WHERE email > last", BLOCKED),
    "bound_by_values": (
        "id FROM raw.people JOIN (VALUES ('SECRET', 'zz')) r(lo, hi) ON email BETWEEN lo AND hi",
        BLOCKED,
    ),
    "bound_by_a_day": ("id FROM raw.people, (SELECT '1990-01-01'::DATE AS first) WHERE dob > first", BUILT),
    "passed_by_a_cte": ("id FROM raw.people, (SELECT 'SECRET' t) WHERE ARRAY_SIZE(SPLIT(email, t)) > 1", BLOCKED),
    "width_by_a_cte": ("id FROM raw.people, (SELECT 123456 n) WHERE LEFT(email, n) IS NULL", BUILT),
    "namespace": ("UUID_STRING('fe971b24-9572-4005-b22f-351e9c09274d', email)" + PEOPLE, BUILT),
}


@pytest.fixture(scope="module")
def plan(module_shop):
    module_shop.source(SHOP + SETUP)
    for name, (query, _) in CASES.items():
        module_shop.source(f"CREATE TABLE mart.t_{name} AS SELECT {query}")
    people = {"mask": {"email": "hash", "ssn": "hash", "dob": "erase"}}
    module_shop.configure(objects={"PROD.RAW.PEOPLE": people, "PROD.RAW.USERS": {"mask": {"email": "hash"}}})
    return module_shop.plan(status=1)


@pytest.mark.parametrize("name", CASES)
def test_only_a_value_that_no_stand_in_can_replace_blocks(plan, name):
    reason = plan[f"MART.T_{name}"]["reason"] or ""
    assert "which is hidden" in reason if CASES[name][1] else not reason


def test_no_hidden_value_is_published(plan):
    assert [each for each in ("SECRET", "1971-03-12", "987654321", DIGEST) if each in plan.text] == []


def test_a_salt_stays(plan):
    assert "fe971b24" in plan["MART.T_NAMESPACE"]["statements"][0]["sql"]


@pytest.mark.parametrize(
    ("query", "published"),
    [
        ("FILTER(mails, m -> m <> 'SECRET' AND id > 7)", False),
        ("FILTER(mails, m -> LOWER(m:to) || '' IN ('SECRET') AND id > 7)", False),
        ("FILTER(mails, m INT -> m <> 987654321)", False),
        ("TRANSFORM(mails, m -> FILTER(m, n -> n = 987654321))", False),
        ("MAP_CONTAINS_KEY(mails[0], {'SECRET': 1}::MAP(VARCHAR, INT))", False),
        ("FILTER(tags, t -> t <> 987654321 AND mails IS NOT NULL)", True),
        ("TRANSFORM(mails, m -> UPPER(m))", True),
    ],
)
def test_a_lambdas_parameter_and_a_key_carry_hidden_values(shop, query, published):
    shop.source("CREATE TABLE raw.p (id INT, mails ARRAY, tags ARRAY); CREATE TABLE t AS SELECT mails FROM raw.p")
    shop.write("sql/t.sql", f"SELECT {query} AS mails FROM PROD.RAW.P")
    shop.accounts.advance(400 * 86_400)  # The sandbox runs no lambda, so the SQL must come from the file.
    shop.configure(objects={"PROD.RAW.P": {"mask": {"mails": "erase"}}}, sql_dirs=["sql"])
    done = shop.plan("--dry-run", status=None)
    assert (any(query in each["sql"] for each in done["MART.T"]["statements"]), "SECRET" in done.text) == (
        published,
        False,
    )


@pytest.mark.parametrize(
    ("job", "blocked"),
    [
        ("UPDATE t SET profile = OBJECT_INSERT(profile, 'name', 'Ann', TRUE) WHERE id = 7", BLOCKED),
        ("UPDATE t SET phones = ARRAY_APPEND(phones, 4791234567) WHERE id = 7", BLOCKED),
        ("INSERT INTO t SELECT id, OBJECT_INSERT(profile, 'dob', '1971-03-12'), phones FROM raw.p", BLOCKED),
        ("INSERT INTO t SELECT id, OBJECT_INSERT(profile, 'channel', 'web'), phones FROM raw.p", BUILT),
    ],
)
def test_a_constant_that_is_put_into_a_hidden_object_or_array(shop, job, blocked):
    shop.source(f"""CREATE TABLE raw.p AS SELECT 7 AS id, OBJECT_CONSTRUCT('a', 1) AS profile, [1] AS phones;
        CREATE TABLE t AS SELECT * FROM raw.p; {job}""")
    shop.configure(objects={"PROD.RAW.P": {"mask": {"profile": "erase", "phones": "erase"}}})
    reason = shop.plan("--dry-run", status=int(blocked))["MART.T"]["reason"] or ""
    assert "which is hidden" in reason if blocked else not reason


@pytest.mark.parametrize(("key", "blocked"), [("email", BLOCKED), ("note", BUILT)])
@pytest.mark.parametrize(
    "job",
    [
        "UPDATE t SET town = j:town FROM (SELECT {batch} AS j) WHERE id = j:id",
        "CREATE TEMP TABLE w AS SELECT {batch} AS j; UPDATE t SET town = j:town FROM w WHERE id = j:id",
    ],
)
def test_a_json_batch_with_an_unused_field_of_a_hidden_columns_name(shop, job, key, blocked):
    batch = f"""PARSE_JSON('{{"id": 7, "{key}": "SECRET", "town": "Bern"}}')"""
    shop.source(f"""CREATE TABLE raw.p (id INT, email VARCHAR, town VARCHAR);
        CREATE TABLE t AS SELECT * FROM raw.p; {job.format(batch=batch)}""")
    shop.configure(objects={"PROD.RAW.P": {"mask": {"email": "hash"}}})
    reason = shop.plan("--dry-run", status=int(blocked))["MART.T"]["reason"] or ""
    assert "which is hidden" in reason if blocked else not reason
