"""Classifiers and regressions. Each method's module has `fit`, and `load` to apply its rows."""
