"""Checking a simulator: the frequencies of its genetrees against their exact probabilities."""
