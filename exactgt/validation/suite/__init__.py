"""A set of small cases, chosen so that different mistakes in an estimator show."""
