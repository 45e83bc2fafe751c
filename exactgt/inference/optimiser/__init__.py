"""The maximum and the profile intervals of any function on a box, exact or sampled, in few evaluations."""
