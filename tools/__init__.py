"""Generators of the pages under docs/ that are made from the code."""
