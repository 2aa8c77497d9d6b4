"""Benchmarks. Each subpackage has `install()` for its peers and `run()`, which yields `Row`s."""
