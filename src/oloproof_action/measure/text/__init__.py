"""Reads an answer as a person would see it, for `facts` and `semantic_match`. All of it takes linear time."""
