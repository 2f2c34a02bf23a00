"""One run: preparing it, choosing what to draw next, the sources of evidence, and how it stops."""
