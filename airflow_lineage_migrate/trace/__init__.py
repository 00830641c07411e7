"""Trace a table, column, file or function through a repository, with no database and without running its code."""
