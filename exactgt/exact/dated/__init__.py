"""Exact likelihoods of samples taken at different times."""
