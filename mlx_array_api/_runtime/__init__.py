"""The lazy graph: recording, routing, fusion and evaluation."""
