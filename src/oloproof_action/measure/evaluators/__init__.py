"""The evaluators that need no judge, one class each."""
