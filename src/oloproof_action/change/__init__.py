"""What a pull request changed in the suite: the two sides, the merged policy, and weakenings."""
