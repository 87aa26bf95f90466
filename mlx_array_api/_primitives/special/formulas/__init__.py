"""The algorithms, by family. At poles and outside a domain they follow SciPy's conventions.

DLMF is NIST's Digital Library of Mathematical Functions. What works for any precision asks its
numbers for their `eps`.
"""
