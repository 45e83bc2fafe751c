"""The likelihood on a grid of parameters."""
