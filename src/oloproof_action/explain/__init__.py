"""Findings in words: for each rule its cause and its remedy, and for the run its next step. Pure."""
