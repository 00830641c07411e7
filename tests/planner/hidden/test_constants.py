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
