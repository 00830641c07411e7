"""Read SQL: definitions in the order they are applied, and the statements that run against them."""
