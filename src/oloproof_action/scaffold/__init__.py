"""What `init` does: `survey` reads the project, `files` words each file, and `gate` writes them."""
