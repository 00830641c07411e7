"""The only code that speaks to Snowflake. Every read takes many names."""
