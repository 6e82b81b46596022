"""What every algorithm runs on: threads, limits, compilation and array conversion."""
