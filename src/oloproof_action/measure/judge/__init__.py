"""Judges: their prompts, their providers, and their validation against people's labels."""
