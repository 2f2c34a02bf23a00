"""The text of each file that `init` writes. Nothing here reads or writes the disk."""
