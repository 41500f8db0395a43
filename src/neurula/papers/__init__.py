"""The settings and experiments of the two papers."""
