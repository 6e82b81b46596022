"""Toy functions, one for each plan shape."""
