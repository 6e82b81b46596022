"""Clusters and outliers found from the density of neighbours."""
