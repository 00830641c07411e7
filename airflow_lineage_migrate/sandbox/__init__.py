"""Two local Snowflake accounts on DuckDB, behind the HTTPS protocol of the real connector."""
