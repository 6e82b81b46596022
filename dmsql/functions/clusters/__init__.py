"""Clusters and outliers."""
