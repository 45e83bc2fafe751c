"""The published proposals, which choose each event from the present state alone."""
