"""Binds a Snowflake query to the catalog, giving DuckDB SQL, Snowflake types and column sources."""
