"""Tasks that are played in Python: any Gymnasium environment, or a function of a policy."""
