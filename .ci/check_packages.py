"""Install the wheel, the sdist and the git URL as a user would, and run the README's example.

Each goes into a new environment outside the checkout. The git URL gives the last commit.
"""

import os
import re
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Nothing of the developer's shell may help the example: it must turn on SciPy's dispatch itself.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("PYTHON", "MLX_", "SCIPY_"))
}
# Run before SciPy and scikit-learn are there, so that it fails if a dependency is not declared.
SMOKE_TEST = """
import pathlib, sys
import mlx_array_api as xp

package = pathlib.Path(xp.__file__).resolve().parent
assert package.is_relative_to(pathlib.Path(sys.prefix).resolve()), package
assert (package / "py.typed").exists()
with xp.config(engine="mlx"):
    assert float(xp.sum(xp.arange(100.0) * 2)) == 9900
"""


def run(*command, cwd):
    subprocess.run(command, cwd=cwd, env=ENVIRONMENT, check=True)


def new_environment(folder):
    venv.create(folder, with_pip=True, symlinks=True)
    return folder / "bin" / "python"


def install(python, *requirements, cwd):
    run(python, "-m", "pip", "install", "--quiet", "--no-compile", *requirements, cwd=cwd)


def readme_example():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    match = re.search(r"^```python\n(.*?)^```", readme, re.MULTILINE | re.DOTALL)
    if match is None:
        sys.exit("README.md has no ```python block to run")
    return match[1]


def main():
    example = readme_example()
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        python = new_environment(work / "builder")
        install(python, "build", cwd=work)
        run(python, "-m", "build", "--quiet", "--outdir", work / "dist", ROOT, cwd=work)
        [wheel], [sdist] = work.glob("dist/*.whl"), work.glob("dist/*.tar.gz")

        for kind, source in {"wheel": wheel, "sdist": sdist, "git": f"git+{ROOT.as_uri()}"}.items():
            print(f"-- {kind}: {source}", flush=True)
            python = new_environment(work / kind)
            install(python, source, cwd=work)
            run(python, "-W", "error", "-c", SMOKE_TEST, cwd=work)
            install(python, "scikit-learn", "scipy", cwd=work)
            run(python, "-c", example, cwd=work)
    print("The wheel, the sdist and the git URL install, and run the README's example.")


if __name__ == "__main__":
    main()
