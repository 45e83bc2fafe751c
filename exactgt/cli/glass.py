"""GLASS species trees, and the probability that they are right."""

from exactgt.cli.glass_infer import infer
from exactgt.cli.glass_power import power, simulate

command = {"infer": infer, "power": power, "simulate": simulate}
