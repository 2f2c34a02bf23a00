"""What `init` writes: `survey` learns what the project shows, and `files` words it."""
