"""Spatial relations, rules, merged regions and trends, on shapely."""
