"""Link 1: checkouts and system runners, which turn cases into executions."""
