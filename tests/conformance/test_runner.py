"""The runner, on small suites that stand in for the real ones."""

import textwrap

import pytest

from conformance import expected, journal, runner
from conformance.__main__ import main
from conformance.results import Result, SetupError, Target

STUBS = "category_to_funcs = {'elementwise': []}"
CONFTEST = """
def pytest_addoption(parser):
    parser.addoption("--max-examples")
    parser.addoption("--disable-deadline", action="store_true")
"""


def write(path, source):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(source))
    return path


def run(tmp_path, source, **options):
    file = write(tmp_path / "test_it.py", source)
    suite = runner.Suite("stand-in", tmp_path, [file], lambda test: "all")
    return runner.run(suite, Target("math"), runner.Options(**options))


def test_the_official_command(tmp_path, capsys):
    pytest.importorskip("ndindex")
    write(tmp_path / "array-api/spec/README", "")
    write(tmp_path / "conftest.py", CONFTEST)
    write(tmp_path / "array_api_tests/__init__.py", "")
    write(tmp_path / "array_api_tests/stubs.py", STUBS)
    source = """
        import importlib, os

        def test_good(pytestconfig):
            xp = importlib.import_module(os.environ["ARRAY_API_TESTS_MODULE"])
            assert int(xp.arange(3).sum()) == int(pytestconfig.option.max_examples)

        def test_bad():
            raise ValueError("<wrong> | value")
    """
    write(tmp_path / "array_api_tests/test_set_functions.py", source)
    output = tmp_path / "out"
    arguments = ["--suite", tmp_path, "--engine", "mlx", "--max-examples", 3, "--output", output]
    assert main(list(map(str, arguments))) == 1
    assert "1 of the failures are not expected" in capsys.readouterr().out

    result = Result.load(output / "official-mlx_array_api-mlx.json")
    assert result.groups == {"set": {"passed": 1, "failed": 1, "skipped": 0}}
    assert (result.mlx_share, result.settings["examples"]) == (1, 3)
    assert "&lt;wrong&gt; &#124; value" in (output / f"{result.name}.md").read_text()

    write(tmp_path / "array_api_tests/test_set_functions.py", source.replace("raise", "_ ="))
    assert main([*map(str, arguments), "--last-failed"]) == 0
    assert Result.load(output / f"{result.name}-partial.json").totals == {"passed": 1}


def test_messages_do_not_say_where_packages_lie(tmp_path):
    source = """
        import conformance, pytest

        def test_it(): raise ValueError(conformance.__file__, pytest.__file__)
    """
    (message,) = run(tmp_path, source).failures.values()
    assert message == "ValueError: ('conformance/__init__.py', 'pytest/__init__.py')"


def test_a_crash_costs_one_test(tmp_path):
    source = """
        import os, pytest

        @pytest.fixture
        def bad_teardown():
            yield
            raise OSError

        def test_before(): pass
        def test_exit(): os._exit(0)
        def test_after(): pass
        def test_teardown(bad_teardown): pass
        def test_skip(): pytest.skip()
    """
    result = run(tmp_path, source)
    assert result.totals == {"passed": 2, "failed": 2, "skipped": 1}
    assert "crashed" in result.failures["test_it.py::test_exit"]


def test_a_hang_costs_one_test(tmp_path):
    result = run(tmp_path, "import time\ndef test_hang(): time.sleep(600)", timeout=0.2)
    assert "ran out of time" in result.failures["test_it.py::test_hang"]


def test_a_file_that_cannot_be_imported_is_a_failure(tmp_path):
    assert "no_such_module" in run(tmp_path, "import no_such_module").failures["test_it.py"]


def test_running_nothing_is_not_a_pass(tmp_path):
    with pytest.raises(SetupError, match="no test"):
        run(tmp_path, "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--suite", "nowhere"], "data-apis/array-api-tests"),
        (["--suite", "nowhere"], "checkout 55fcc60"),
        (["--namespace", "numpy", "--engine", "mlx"], "only mlx_array_api has engines"),
        (["--namespace", "numpy", "--device", "gpu"], "numpy ignores"),
        (["downstream", "pandas"], "no suite 'pandas'"),
        (["page", "nowhere.json"], "cannot read a result"),
    ],
)
def test_a_run_that_cannot_start_says_why(arguments, message, capsys):
    assert main(arguments) == 2
    assert message in capsys.readouterr().err


def test_only_listed_failures_of_our_own_namespace_are_expected():
    ours = Result("scipy", Target(engine="auto"), {}, {})
    listed = next(iter(expected.listed(ours)))
    ours.failures = {listed: "", "another": ""}
    assert expected.unexpected(ours) == ["another"]
    ours.target = Target("numpy")
    assert expected.unexpected(ours) == ["another", listed]


def test_the_sample_is_the_same_for_every_namespace():
    samples = [
        [i for i in range(1000) if journal.in_sample(f"test[{name}-{i}]", name, 10)]
        for name in ("numpy", "mlx_array_api")
    ]
    assert samples[0] == samples[1]
    assert 50 < len(samples[0]) < 150
