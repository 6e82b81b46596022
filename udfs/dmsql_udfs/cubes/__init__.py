"""Concept hierarchies, and the searches behind cubes and generalisation."""
