"""A pull-request gate for AI systems."""
