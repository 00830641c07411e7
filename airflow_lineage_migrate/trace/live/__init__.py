"""Add what a running database knows. Everything here only reads."""
