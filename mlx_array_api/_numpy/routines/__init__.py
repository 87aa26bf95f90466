"""NumPy's routines beyond the standard, a module a topic, composed from the standard's functions.

Importing this package imports none of them: the namespace loads a module when one of its names
is first asked for.
"""

# The public names of each module.
MODULES: dict[str, str] = {}

__all__: list[str] = []
