"""Read Python and notebooks by following values through their syntax trees. Nothing is imported or run."""
