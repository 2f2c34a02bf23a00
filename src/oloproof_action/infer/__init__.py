"""Link 3: denominators, intervals and planning. Pure."""
