"""Files that are copied beside a checkout and run in the user's Python, never in ours."""
