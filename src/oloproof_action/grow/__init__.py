"""Growing a suite: new cases from a log or a table, and new expectations from the head's answers."""
