"""Cubes, concept hierarchies and attribute-oriented induction."""
