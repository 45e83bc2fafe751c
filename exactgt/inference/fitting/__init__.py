"""Maximum-likelihood fits, with their intervals and tests."""
