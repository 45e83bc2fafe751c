"""VCF and BCF: from records to sites, and from their genotypes to haplotypes."""
