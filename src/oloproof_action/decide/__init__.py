"""Links 5 and 6: rules turn metrics into a decision, and the policy turns that into an action. Pure."""
