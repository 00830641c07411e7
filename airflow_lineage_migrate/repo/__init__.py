"""Readers of SQL files and dbt projects."""
