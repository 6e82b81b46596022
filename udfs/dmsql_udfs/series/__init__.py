"""Time series: each algorithm takes many evenly spaced series, laid end to end."""
