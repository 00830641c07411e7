"""Move part of one Snowflake account into another, and keep its lineage."""

__version__ = "0.1.0"
