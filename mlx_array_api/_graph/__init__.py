"""Operations on nodes that are composed from primitives, once for both engines."""
