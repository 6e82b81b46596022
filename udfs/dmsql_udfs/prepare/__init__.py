"""Describing, discretising and projecting columns."""
