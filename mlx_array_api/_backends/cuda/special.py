"""The C++ for the special functions of real numbers."""

#: By the primitive's name. The operands are {0}, {1}, ...
EXPRESSIONS: dict[str, str] = {}
#: Code that those need, by the text that shows the need. A section may use those before it.
SECTIONS: dict[str, str] = {}
