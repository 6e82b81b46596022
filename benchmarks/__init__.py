"""dmsql beside its fastest peers. `python -m benchmarks --help` shows how to run them."""
