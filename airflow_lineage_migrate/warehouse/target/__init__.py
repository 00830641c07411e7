"""The SQL of the target half."""
