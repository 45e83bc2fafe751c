"""Estimates of likelihoods by importance sampling, and their validation."""
