"""An open column that repeats a hidden one, whatever loaded the two."""

LANDING = """
CREATE TABLE raw.landing (email VARCHAR, payload VARIANT, notes OBJECT, label VARCHAR, kind VARCHAR);
INSERT INTO raw.landing SELECT column1, OBJECT_CONSTRUCT('to', UPPER(column1)), OBJECT_CONSTRUCT('a', column2),
  'mailto:' || column1, column2
FROM VALUES ('secret1@x.example', 'web'), ('secret2@x.example', 'web'), ('unknown', 'unknown'), ('unknown', 'unknown');
CREATE VIEW v AS SELECT * FROM raw.landing
"""


def test_a_payload_blocks_its_table_until_it_has_a_mask_and_a_text_gets_a_warning(shop):
    shop.source(LANDING)
    shop.configure(objects={"PROD.RAW.LANDING": {"mask": {"email": "erase"}}})
    done = shop.plan(status=1)
    assert "PAYLOAD would leave in the clear, and holds the values of the hidden EMAIL" in done["RAW.LANDING"]["reason"]
    assert "secret" not in done.text.lower()
    shop.configure(objects={"PROD.RAW.LANDING": {"mask": {"email": "erase", "payload": "erase"}}})
    assert shop.plan()["RAW.LANDING"]["warnings"] == [
        "LABEL leaves in the clear, and repeats most values of the hidden EMAIL. Hide both."
    ]


def test_an_omitted_column_counts_too(shop):
    shop.source(f"""{LANDING};
        CREATE MASKING POLICY raw.m AS (v VARCHAR) RETURNS VARCHAR -> IFF(CURRENT_ROLE() = 'ACCOUNTADMIN', v, NULL);
        ALTER TABLE raw.landing MODIFY COLUMN email SET MASKING POLICY raw.m""")
    shop.configure(select=["PROD.RAW.LANDING"], objects={"PROD.RAW.LANDING": {"on_policy": "omit_columns"}})
    assert "PAYLOAD would leave in the clear" in shop.plan(status=1)["RAW.LANDING"]["reason"]
