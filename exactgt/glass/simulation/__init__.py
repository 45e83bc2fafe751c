"""Samples from the multispecies coalescent, and how GLASS does on them."""
