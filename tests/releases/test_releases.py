"""What worked with a release still works, and what it stored still opens. See `record.py`."""

import ast
import base64
import inspect
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import mlx_array_api as xp
from tests.releases import program
from tests.releases.running import describe, outcome, run
from tests.support import default_device, run_script

RELEASES = sorted(Path(__file__).parent.glob("v*"))
EPSILON = {"bfloat16": 2.0**-7}
EPSILON |= {x: np.finfo(x).eps for x in program.DTYPES if x.startswith(("float", "complex"))}
#: What the changelog tells users to write instead.
UPGRADES = {"dtype.type(": "np.dtype(dtype).type(", "xp.fix(": "xp.trunc("}
UPGRADES |= {"(seed=3).random()": "(seed=3).random(())"}
#: Those that it tells them to name. NumPy takes further arguments here for further choices.
NOW_KEYWORDS = {"Array.choose: out", "Array.choose: mode"}
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def read(release, name):
    return json.loads((release / f"{name}.json").read_text())


def recorded(name):
    cases = [
        pytest.param(release, key, value, id=f"{release.name}: {key}")
        for release in RELEASES
        for key, value in read(release, name).items()
    ]
    return pytest.mark.parametrize(("release", "key", "expected"), cases)


@pytest.fixture
def on_cpu(engine):
    with xp.config(device="cpu"):
        yield


@pytest.fixture
def on_mlx():
    with xp.config(engine="mlx"):
        yield


def assert_alike(actual, expected, ulps=0):
    """Descriptions agree, the floats of an array to some epsilons of the largest."""
    assert type(actual) is type(expected), (actual, expected)
    if isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_alike(*pair, ulps)
    elif not isinstance(expected, dict):
        np.testing.assert_equal(actual, expected)
    elif "values" in expected and "shape" in expected:
        assert actual | {"values": None} == expected | {"values": None}
        values = np.array(expected["values"], object)
        epsilon = EPSILON.get(next(iter(expected.values())))
        if epsilon is None:
            assert actual["values"] == expected["values"]
        else:
            scale = np.nanmax(abs(values.astype(float)), initial=0)
            tolerance = ulps * epsilon * scale if np.isfinite(scale) else 0
            np.testing.assert_allclose(actual["values"], expected["values"], 0, tolerance)
    else:
        assert actual.keys() == expected.keys(), (actual, expected)
        for key in expected:
            assert_alike(actual[key], expected[key], ulps)


@recorded("results")
def test_the_program_gives_the_same_results(release, key, expected, on_cpu, request):
    if "explain(xp.exp(v))" in key or "profile.reads" in key:  # as the changelog says, to wait
        request.getfixturevalue("on_mlx")
    for old, new in UPGRADES.items():
        key = key.replace(old, new)
    assert_alike(outcome(key) if "raises" in str(expected) else describe(run(key)), expected, 16)


@recorded("draws")
def test_seeds_keep_their_values_on_every_device(release, key, expected, engine):
    # Maths libraries round logarithms and cosines differently, and a GPU fuses multiply and add.
    inexact = "normal" in key or ("uniform" in key and default_device() != "cpu")
    ulps = 4 * inexact if release == RELEASES[0] else 64  # later draws go through several
    assert_alike(describe(run(key)), expected, ulps)


@recorded("pickles")
def test_pickles_open(release, key, expected, on_cpu):
    stored, description = expected
    for text in stored:
        loaded = pickle.loads(base64.b64decode(text))
        again = pickle.loads(pickle.dumps(loaded))
        assert_alike([describe(loaded), describe(again)], [description] * 2)


@each_release
def test_pickled_functions_open(release):
    for name, stored in read(release, "functions").items():
        # A function that was NumPy's own is stored under NumPy's name.
        owner = name.replace("xp.", "np.", 1) if stored.startswith("cnumpy\n") else name
        assert inspect.unwrap(pickle.loads(stored.encode())) is inspect.unwrap(run(owner)), name


@recorded("files")
def test_files_open(release, key, expected, on_cpu):
    loaded = xp.load(release / key)
    assert_alike(describe(dict(loaded) if isinstance(loaded, dict) else loaded), expected)
    if key.endswith(".safetensors"):
        assert xp.load(release / key, return_metadata=True)[1] == {"epoch": "3"}


def used_by(lines):
    """The names that the lines use, each with the keywords that they pass to it."""
    used = {f"Array.__{name}__": set() for name in program.PROTOCOLS}

    def name_of(attribute):
        owner = ast.unparse(attribute.value)
        return f"{program.RECEIVERS.get(owner, owner)}.{attribute.attr}"

    for node in ast.walk(ast.parse("\n".join(lines))):
        if isinstance(node, ast.Attribute):
            used.setdefault(name_of(node), set())
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            used.setdefault(name_of(node.func), set()).update(k.arg for k in node.keywords)
    return used


@each_release
def test_the_program_uses_every_name(release):
    """And every keyword of the first release. Later ones are checked against the signatures."""
    assert set(read(release, "results")) <= set(program.LINES)
    outcomes = {}
    for each in RELEASES:
        outcomes |= read(each, "results") | read(each, "draws")
    used = used_by(line for line, result in outcomes.items() if "raises" not in str(result))
    unused = []
    for name, (_, keywords) in read(release, "surface").items():
        if name not in used:
            unused.append(name)
        elif release == RELEASES[0] and not is_protocol(name):
            unused += [f"{name}({keyword}=)" for keyword in keywords if keyword not in used[name]]
    assert not unused


def is_protocol(name):
    return "__" in name and name.partition(".")[2].strip("_") in program.PROTOCOLS


@each_release
def test_keywords_keep_their_names_and_positions(release):
    variables = {owner: variable for variable, owner in program.RECEIVERS.items()}
    moved = []
    for name, (positional, keywords) in read(release, "surface").items():
        owner, _, member = name.partition(".")
        if {*positional, *keywords} - {"/"} and not is_protocol(name):
            function = run(f"{variables.get(owner, owner)}.{member}")
            if str(getattr(function, "__module__", "")).startswith("numpy"):
                continue  # NumPy's own, whose older releases give some no signature
            signature = inspect.signature(function)
            bound = signature.bind_partial(*positional).arguments
            moved += [f"{name}: {x}" for x in positional if x != "/" and bound.get(x) != x]
            try:
                signature.bind_partial(**dict.fromkeys(keywords))
            except TypeError as error:
                moved.append(f"{name}: {error}")
    assert set(moved) <= NOW_KEYWORDS


@pytest.mark.parametrize(("setting", "ran_on"), [("auto", "host"), ("mlx", "mlx")])
def test_the_environment_chooses_the_engine(setting, ran_on):
    source = """
        with xp.profile() as profile:
            xp.eval(xp.exp(xp.asarray([1.0, 2.0], device="cpu")))
        print(*+profile.operations)
    """
    assert run_script(source, engine=setting).split() == [ran_on]
