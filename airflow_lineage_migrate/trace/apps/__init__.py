"""The application layer: ORM models, and the API types and BI definitions that expose them."""
