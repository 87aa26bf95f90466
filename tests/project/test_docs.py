"""The examples in the README and the manual run, and print what they show."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests import pages
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEIGHBOURS = {
    "cubed",
    "distributed",
    "einops",
    "marray",
    "matplotlib",
    "opt_einsum",
    "xarray",
    "zarr",
}


def run_page(page, folder):
    """Each page gets a process and a folder of its own, to change settings and write files in."""
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    return subprocess.run(
        [sys.executable, "-W", "error", "-m", "tests.pages", page],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": path, "MLX_ARRAY_API_ENGINE": "auto", "MPLBACKEND": "agg"},
        capture_output=True,
        text=True,
        timeout=600,
    )


@pytest.mark.parametrize("page", list(filter(pages.blocks, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    missing = sorted(name for name in NEIGHBOURS & {*pages.imported(page)} if not find_spec(name))
    if missing:
        pytest.skip(f"needs {', '.join(missing)}, from the `neighbours` extra")
    done = run_page(page, tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("last_block", "complaint"),
    [
        ("```pycon\n>>> a + 1\n2\n```\n```py\nnot run\n```", None),
        ("```pycon\n>>> a + 1\n3\n```", "line 6"),
        ("```python\nassert a == 2\n```", "line 6"),
    ],
)
def test_a_wrong_example_is_reported_with_its_line(last_block, complaint, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```python\na = 1\n```\n\n{last_block}\n")
    done = run_page(page, tmp_path)
    if complaint:
        assert done.returncode == 1
        assert f'page.md", {complaint}' in done.stdout + done.stderr
    else:
        assert done.returncode == 0, done.stdout + done.stderr
