"""Samples in NEXUS (Maddison, Swofford and Maddison 1997): its blocks, the matrix, sets and counts."""
