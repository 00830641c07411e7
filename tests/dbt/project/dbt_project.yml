name: shop
profile: shop
flags:
  send_anonymous_usage_stats: false
models:
  shop:
    +materialized: table
seeds:
  shop:
    # Rows are compared exactly, and a sum of floats depends on the order of its terms.
    +column_types: {tax_rate: "number(4,2)"}
