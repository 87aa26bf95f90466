"""NumPy's names beyond the standard. A module here is imported when one of its names is used."""

from . import routines

#: The public names of each module.
MODULES: dict[str, str] = {}

#: The module of each public name, relative to the top package.
HOMES = {
    name: f"._numpy.{prefix}{module}"
    for prefix, modules in {"": MODULES, "routines.": routines.MODULES}.items()
    for module, names in modules.items()
    for name in names.split()
}
