"""Monte Carlo for allele counts, under infinite and finite alleles."""
