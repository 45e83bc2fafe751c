"""Readers of gene trees, species trees and maps from alleles to species."""
