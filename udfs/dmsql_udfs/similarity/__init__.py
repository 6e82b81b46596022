"""Metric spaces, and exact neighbour search in them."""
