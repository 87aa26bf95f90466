"""Record what a release gives, into a folder named after its version. From this project's root:

    PYTHONPATH=<a checkout of the release> python -P tests/releases/record.py <version>

A recorded folder is a promise, and is never recorded again with later code. It leaves out
the entries that an earlier folder already has.
"""

import base64
import dataclasses
import inspect
import json
import pickle
import sys
from pathlib import Path

import mlx_array_api as xp

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent))

from releases import program  # noqa: E402
from releases.running import describe, outcome, run  # noqa: E402

MODULES = {"xp": xp} | {f"xp.{x}": getattr(xp, x) for x in ("linalg", "fft", "special", "random")}
#: Users meet these classes, but cannot make their instances.
NOT_CALLED = ("xp.Array", "xp.DType", "xp.linalg.LinAlgError")
#: The manual does not tell of these.
INTERNAL = ("Archive.refused", "Profile.line")


def parameters(function):
    """Those that may be given by position, with "/" for a hidden name; and those by keyword."""
    if not inspect.isroutine(function) and not inspect.isclass(function):
        return [[], []]
    try:
        found = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    except ValueError:  # one of NumPy's classes
        return [[], []]
    found = [p for p in found if not p.name.startswith("_")]
    return [
        [
            "/" if p.kind == p.POSITIONAL_ONLY else p.name
            for p in found
            if p.kind < p.VAR_POSITIONAL
        ],
        [p.name for p in found if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)],
    ]


def members(cls):
    names = {name for name in dir(cls) if not name.startswith("_") and not hasattr(dict, name)}
    names |= {name for name in ("copy",) if name in vars(cls)}
    if dataclasses.is_dataclass(cls):
        names |= {field.name for field in dataclasses.fields(cls)}
    if cls is xp.Array:
        special = {name for name, x in vars(cls).items() if name.endswith("__") and callable(x)}
        names |= special - {"__init__", "__delitem__"}  # which only raise
    return sorted(names)


def surface():
    found = {}
    for path, module in MODULES.items():
        for name in module.__all__:
            key = f"{path}.{name}"
            found[key] = parameters(None if key in NOT_CALLED else getattr(module, name))
    made = {"archive": "xp.savez(file, v); xp.load(reread())", "profile": "profiled()"}
    for variable, owner in program.RECEIVERS.items():
        cls = type(run(made.get(variable, variable)))
        found |= {f"{owner}.{name}": parameters(getattr(cls, name, None)) for name in members(cls)}
    return {name: x for name, x in found.items() if name not in INTERNAL}


def pickles():
    def stored(x):
        return [base64.b64encode(pickle.dumps(x, protocol)).decode() for protocol in (2, 5)]

    found = {line: [stored(x := run(line)), describe(x)] for line in program.PICKLED}
    # Functions are pickled by module path, as in a pipeline that holds `xp.log`.
    names = [
        f"{path}.{name}"
        for path, module in MODULES.items()
        for name in module.__all__
        if inspect.isfunction(x := getattr(module, name)) or isinstance(x, getattr(xp, "ufunc", ()))
    ]
    paths = {}
    for name in names:
        try:
            paths[name] = pickle.dumps(run(name), 0).decode()
        except (pickle.PicklingError, AttributeError):
            print("cannot be pickled:", name)
    return found, paths


def files(folder):
    arrays = {name: xp.astype(xp.asarray([[0, 1.5, 100]]), name) for name in program.DTYPES}
    arrays |= {"view": run("x.T"), "scalar": run("one"), "empty": run("x[:0]")}
    tensors = {name: x for name, x in arrays.items() if name != "complex128"}
    saved = {"all.npz": arrays, "compressed.npz": arrays, "all.safetensors": tensors}
    xp.savez(folder / "all.npz", **arrays)
    xp.savez_compressed(folder / "compressed.npz", **arrays)
    xp.save_safetensors(folder / "all.safetensors", tensors, {"epoch": "3"})
    for name in ("bfloat16", "float64", "complex128", "view"):
        xp.save(folder / f"{name}.npy", arrays[name])
        saved[f"{name}.npy"] = arrays[name]
    return {name: describe(content) for name, content in saved.items()}


def write(path, entries):
    for earlier in HERE.glob(f"v*/{path.name}") if path.stem != "files" else ():
        known = json.loads(earlier.read_text())
        fixed = path.stem in ("results", "draws")  # the tests hold these to their first record
        repeats = {k for k in entries.keys() & known.keys() if fixed or entries[k] == known[k]}
        entries = {k: x for k, x in entries.items() if k not in repeats}
    lines = [f"{json.dumps(k)}: {json.dumps(x, separators=(',', ':'))}" for k, x in entries.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main():
    folder = HERE / f"v{sys.argv[1]}"
    folder.mkdir()
    objects, functions = pickles()
    write(folder / "surface.json", surface())
    write(folder / "results.json", {line: outcome(line) for line in program.LINES})
    write(folder / "draws.json", {line: describe(run(line)) for line in program.DRAWS})
    write(folder / "pickles.json", objects)
    write(folder / "functions.json", functions)
    write(folder / "files.json", files(folder))
    print("recorded", xp.__file__, "in", folder)


if __name__ == "__main__":
    main()
