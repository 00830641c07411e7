"""Setting up, checking and tidying the two accounts."""
