"""The lowest layer: git, bounded files, JSON values and text."""
