"""Text in, facts out: parse, resolve, edit, column lineage."""
