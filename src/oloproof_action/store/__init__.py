"""The cache of paid-for answers, verdicts and recordings. Losing it costs calls, and nothing else."""
