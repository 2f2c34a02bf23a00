"""What `rehearse` does: `passes` runs the system and plants wrong answers, `forecast` plays pull requests
through the real decision on those scores, and `wording` says what came of it.
"""
