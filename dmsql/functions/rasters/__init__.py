"""Rasters and P-trees."""
