"""The formats that users write: YAML, JSON and tables."""
