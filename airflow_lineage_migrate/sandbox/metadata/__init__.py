"""What Snowflake tells about itself: catalog views, histories, lineage and DDL."""
