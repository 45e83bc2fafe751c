"""Surfaces, fits, ages and genealogies, from exact or sampled likelihoods."""
