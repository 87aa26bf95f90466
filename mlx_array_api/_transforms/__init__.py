"""Gradients, batching and the other transforms of functions.

Each primitive has one rule for its derivative, in forward mode (`derivatives`). Reverse mode
writes the linear operations of those rules on a tape, and runs their `adjoints` backwards. Rules
only record nodes, so transforms nest, and what they return is as lazy as anything else.

This file imports nothing. Other packages enter through the modules, and two threads that did so
at once would each wait for the other's.
"""
