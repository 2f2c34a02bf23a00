"""What the user wrote: cases, config, policy, and what a pull request changed in them."""
