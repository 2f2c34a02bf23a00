"""`system.replay`: the code always runs, and a request that the model has answered gets the same reply."""
