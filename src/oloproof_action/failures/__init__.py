"""Whose fault a failure is. That is settled once, where it happens, and never by its words."""
