"""The intermediate representation: nodes, runs of them, and who owns what."""
