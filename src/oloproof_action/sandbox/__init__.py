"""Where a side's code runs: its private checkout, its environment and its processes."""
