"""The Array class and what it rests on: shared storage, operands and indexing."""
