"""Benchmark cases, a module per part of the product."""
