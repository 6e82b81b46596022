"""Peano count trees, raster files and image features."""
