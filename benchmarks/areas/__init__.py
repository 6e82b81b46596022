"""A module of benchmarks for each area."""
