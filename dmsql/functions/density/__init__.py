"""Density: clusters and outliers."""
