"""The probability that GLASS is right on true times: its exact value and the bounds on it."""
