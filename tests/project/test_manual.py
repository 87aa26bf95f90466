"""What the manual's tables and the changelog say, where no example on the page shows it."""

import re

import numpy as np
import pytest

import mlx_array_api as xp
from tests.standins import standing_in
from tests.support import ROOT, array

DOCS = ROOT / "docs"

#: Calls that run pending work, by the page that lists them. `m` is a matrix, `v` a vector, and
#: `i` holds indices.
READING = {
    "laziness.md": """
        cholesky(m); cho_factor(m); eig(m); eigh(m); eigvals(m); eigvalsh(m); inv(m); solve(m, m)
        solve_triangular(m, m); svd(m); svdvals(m); tensorinv(m, 1); tensorsolve(m, m[0])
        matrix_power(m, -1); cond(m); lstsq(m, m); matrix_rank(m); pinv(m); norm(m, 2); norm(m, -2)
        matrix_norm(m, ord="nuc"); expm(m); nonzero(v); repeat(v, i); lu(m); cho_solve((m, True), m)
    """,
    "from-numpy.md": """
        argwhere(v); bincount(i); compress(v > 1, v); extract(v > 1, v); flatnonzero(v)
        trim_zeros(v); unique(v); polydiv(v, v); delete(v, i); split(v, i); roots(v)
        piecewise(v, [v > 1], [abs, 0]); real_if_close(v * 1j); allclose(v, v); array_equal(v, v)
        array_equiv(v, v); asarray_chkfinite(v); digitize(v, v); geomspace(v, v); nanargmax(v)
        nanargmin(v); polyfit(v, v, 1); average(v, weights=v); cov(v, aweights=v)
        quantile(v, v / 9); histogram(v); convolve(tile(v, 50_000), tile(v, 500))
    """,
}
LAZY = """
    det(m); slogdet(m); qr(m); lu(m, check_finite=False); norm(m); matrix_power(m, 3)
    cho_solve((m, True), m, check_finite=False)
    solve_triangular(m, m, check_finite=False); average(v); cov(m); corrcoef(m); median(v)
    quantile(v, [0.3]); histogram(v, 3, (0, 5)); delete(v, 1); split(v, 2); convolve(v, v)
    interp(v, v, v); partition(v, 1); pad(v, 1); gradient(v); einsum("i,i", v, v)
    select([v > 1], [v]); apply_along_axis(sum, 0, m)
"""


def calls(text):
    return re.split(r"; |\n +", text.strip())


def names(**arrays):
    return {name: getattr(lib, name) for lib in (xp.linalg, xp) for name in lib.__all__} | arrays


def reads(call):
    with xp.config(engine="mlx"):
        m, v = array([[4, 1], [1, 3]], "float32") + 0, array([1, 2, 3, 5], "float32") + 0
        known = names(m=m, v=v, i=array([1, 2, 2, 0], "int64") + 0)
        with xp.profile() as seen:
            eval(call, known)
    return seen.evaluations > 0


@pytest.mark.parametrize(
    ("page", "call"), [(page, call) for page in READING for call in calls(READING[page])]
)
def test_calls_that_read_values_are_listed(page, call):
    assert reads(call)
    assert f"`{call.partition('(')[0]}`" in (DOCS / page).read_text(encoding="utf-8")


@pytest.mark.parametrize("call", calls(LAZY))
def test_other_calls_read_nothing(call):
    assert not reads(call)


@pytest.mark.parametrize(
    "call",
    calls("""
        cov(v); corrcoef(v, v); interp(v, v, v); polyfit(v, v, 1); quantile(v, [0.3])
        bincount(arange(4), v); histogram(v, density=True)[0]
    """),
)
def test_routines_keep_single_precision(call):
    assert eval(call, names(v=array([1, 2, 3, 5], "float32"))).dtype == xp.float32


@pytest.fixture(params=["cuda", "metal"])
def gpu(request):
    with standing_in(request.param), xp.config(device="gpu"):
        yield request.param


@pytest.mark.usefixtures("lazily")
def test_doubles_and_python_floats_go_to_the_gpu(gpu):
    x = xp.asarray(np.arange(5.0))
    assert (x.device, x.dtype) == ("gpu", xp.float64)
    assert "float64" in xp.__array_namespace_info__().dtypes(device="gpu")
    assert xp.asarray([0.1], device=x.device).dtype == xp.float64
    with xp.profile() as seen:
        xp.eval(y := x * x)
    assert y.device == "gpu" and bool(seen.off_device) == (gpu == "metal")


def test_doubles_can_be_kept_on_the_cpu(gpu):
    data = np.arange(5.0)
    assert xp.exp(xp.asarray(data, device="cpu") * 2).device == "cpu"
    with xp.config(device="cpu"):
        total = xp.sum(xp.asarray(data) * xp.linspace(0, 1, 5))
    assert (total.device, total.dtype, float(total)) == ("cpu", xp.float64, 7.5)


@pytest.mark.parametrize("dtype", ["float64", "complex128", "float32"])
def test_numpys_writes_reach_an_array_on_a_gpu(gpu, dtype):
    x = xp.zeros(3, dtype=dtype)
    np.asarray(x)[0] = 7
    assert x.tolist() == [7, 0, 0]


def test_the_gradient_of_qr_without_full_rank_is_not_finite(engine):
    x = array([[1, 0], [1, 0]], "float32")
    assert not xp.all(xp.isfinite(xp.grad(lambda x: xp.sum(xp.linalg.qr(x).Q))(x)))


def test_the_overview_links_every_page():
    linked = set(re.findall(r"\]\(([\w-]+\.md)", (DOCS / "index.md").read_text(encoding="utf-8")))
    assert linked == {page.name for page in DOCS.glob("*.md")} - {"index.md"}
