"""Checks that a module or a class has just the listed public names, each with a docstring."""

import inspect


def visible(owner):
    return [name for name in dir(owner) if not name.startswith("_")]


def check_docstrings(owner, names):
    members = {name: getattr(owner, name) for name in names} | {owner.__name__: owner}
    undocumented = [
        name
        for name, member in members.items()
        if callable(member) or inspect.ismodule(member) or isinstance(member, property)
        if not member.__doc__
    ]
    assert not undocumented, undocumented


def check_module(module, names):
    names = sorted(names.split())
    assert sorted(module.__all__) == names, set(module.__all__) ^ set(names) or "a name is twice"
    # Once imported, `scipy` is an attribute. A star import must not shadow SciPy with it.
    unlisted = set(visible(module)) - set(names) - {"scipy"}
    assert not unlisted, unlisted
    check_docstrings(module, names)


def check_class(cls, names):
    assert visible(cls) == sorted(names.split()), set(visible(cls)) ^ set(names.split())
    check_docstrings(cls, names.split())
