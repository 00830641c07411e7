"""Plans and results, set out for people."""
