"""Links 5 and 6: rules turn samples into decisions, and the policy turns those into actions.

It is pure, and returns decisions, reason codes and facts. `explain/` puts them into words.
"""
