"""`xp.random`: distributions, resolution, reproducibility and bad input."""

import copy
import itertools
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import mlx.core as mx
import numpy as np
import pytest
from scipy import stats

import mlx_array_api as xp
from mlx_array_api._primitives import threefry
from mlx_array_api.random import Generator, _basic, _stream, default_rng
from tests.support import FLOATS, INTEGERS, LARGE, array, assert_same, default_device

pytestmark = pytest.mark.usefixtures("engine")

DRAWS = {
    "random": lambda rng, n: rng.random(n),
    "uniform": lambda rng, n: rng.uniform(-2, 3, n),
    "normal": lambda rng, n: rng.normal(1, 2, n),
    "normal32": lambda rng, n: rng.standard_normal(n, xp.float32),
    "integers": lambda rng, n: rng.integers(-5, 2**40, n),
    "permutation": lambda rng, n: rng.permutation(n),
}
every_draw = pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)


@pytest.fixture
def rng():
    return default_rng(0)


def rig_bits(monkeypatch, words):
    """Make each draw of bits the next of `words`, to reach cases that are too rare to sample."""
    words = itertools.cycle(words)

    def bits(self, name, shape, dtype, device):
        return xp.full(shape, next(words) % 256**dtype.itemsize, dtype=dtype, device=device)

    monkeypatch.setattr(Generator, "_bits", bits)
    for module in (_basic, _stream):  # their short cuts do not go through `_bits`
        monkeypatch.setattr(module, "is_eager", lambda: False)


@every_draw
@pytest.mark.parametrize("size", [7, LARGE])
def test_a_seed_gives_one_stream_under_both_engines(draw, size, request):
    if default_device() == "gpu":  # or small steps would go to the host, and be rounded as there
        request.getfixturevalue("lazily")
    with xp.config(engine="mlx"):
        expected = np.array(draw(default_rng(5), size))
    assert_same(draw(default_rng(5), size), expected)


@every_draw
@pytest.mark.usefixtures("lazily")
def test_draws_are_lazy_and_on_the_device(draw, rng, engine):
    result = draw(rng, LARGE)
    assert result.device == default_device()
    sources = [line for line in xp.explain(result).splitlines() if " = random_b" in line]
    assert sources
    if engine == "mlx" or result.device == "gpu":
        assert all(f"mlx on {result.device}" in line for line in sources)


@every_draw
def test_draws_differ_by_call_and_seed_but_not_by_order_of_reading(draw):
    first, second = default_rng(1), default_rng(1)
    a, b = draw(first, 50), draw(first, 50)
    late, early = b.tolist(), a.tolist()
    assert [draw(second, 50).tolist() for _ in "ab"] == [early, late]
    assert early != late != draw(default_rng(2), 50).tolist() != early


def test_the_stream_is_threefry_under_a_hashed_seed():
    key = int(np.random.SeedSequence(3).generate_state(1, np.uint64)[0])
    words = np.array(mx.random.split(mx.random.key(key), 4)).view("uint64").ravel()
    assert_same(default_rng(3).random(4, xp.float64), (words >> 11) / 2.0**53)


@pytest.mark.parametrize("dtype", [xp.uint32, xp.uint64], ids=str)
@pytest.mark.parametrize("size", [1, 2, 3, 8, 100, 1025, 4097, 2**18 + 3])
def test_the_bits_are_those_of_mlx_at_any_size_and_key(size, dtype, rng):
    for key in (0, 2**32 - 1, 2**64 - 1):
        rng._key = key
        pairs = np.array(mx.random.split(mx.random.key(key), -(-size * dtype.itemsize // 8)))
        assert_same(
            rng._bits("bits", (size,), dtype, default_device()), pairs.view(dtype).flat[:size]
        )


@pytest.mark.parametrize("span", [1, 6, 10**6, 2**29 - 1, 2**29, 2**32])
def test_skipping_the_lesser_words_changes_no_integer(span):
    def draws():
        rng = default_rng(2)
        rng._key = 2**64 - 2
        return np.array(rng.integers(-3, span - 3, LARGE))

    with xp.config(engine="mlx"):
        expected = draws()
    np.testing.assert_array_equal(draws(), expected)


@pytest.mark.parametrize("key", [2**64 - 9, *range(1003, 1024, 3)])
def test_numbers_computed_ahead_are_those_drawn_one_by_one(key):
    def draws():
        rng, x = default_rng(0), xp.asarray(0.25)
        rng._key = key
        calls = [
            (rng.normal, x, 3), (rng.random,), (rng.integers, -7, 2**32 - 7), (rng.uniform, x, 9),
            (rng.integers, 5, 5, None, xp.int64, True), (rng.normal, 0, 1, ()), (rng.integers, 6),
            (rng.poisson, x), (rng.poisson, 4e3), (rng.binomial, 900, 0.7), (rng.binomial, 5, x),
            (rng.normal, 0, 1, 1), (rng.normal, x, 2, (3, 3)), (rng.normal, 0, 1, 64),
        ]  # fmt: skip
        results = [call(*arguments) for call, *arguments in calls * 2]
        return [(type(x), np.array(x).dtype, np.array(x).tolist()) for x in results], rng._key

    with xp.config(device="cpu"):
        with xp.config(engine="mlx"):
            expected = draws()
        assert draws() == expected


@pytest.mark.parametrize("key", [0, 2**64 - 101])
@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("gamma", (1, 3.0)), ("standard_gamma", (0.02,)), ("chisquare", (7,)), ("beta", (1, 2.5)),
        ("beta", (0.5, 2)), ("f", (1, 5)), ("standard_t", (2,)),
    ],
)  # fmt: skip
def test_single_gamma_variables_are_those_of_arrays_of_one(name, parameters, key, monkeypatch):
    def draws(size):
        rng = default_rng(0)
        rng._key = key
        return [np.array(getattr(rng, name)(*parameters, size)).item() for _ in range(50)], rng._key

    with xp.config(device="cpu", engine="auto"):
        expected = draws(1)
        assert draws(None) == expected
        monkeypatch.setattr("mlx_array_api.random._gamma._propose_one", lambda *_: None)
        assert draws(None) == expected  # as when all the leading candidates are refused


@pytest.mark.parametrize(
    "name", ["random", "standard_normal", "standard_exponential", "standard_gamma"]
)
def test_out_is_filled(name):
    def draw(**keywords):
        return getattr(default_rng(0), name)(*[2.0] * name.endswith("gamma"), **keywords)

    out = xp.zeros((2, 3), dtype=xp.float32)
    assert draw(out=out) is out
    assert_same(out, np.array(draw(size=(2, 3), dtype=xp.float32)))
    with pytest.raises(ValueError, match=f"{name}: out has wrong shape"):
        draw(size=3, out=out)


def test_seeds(rng):
    assert default_rng(rng) is rng
    seeds = [None, None, 0, 2**64, 2**200, [1, 2], np.random.SeedSequence(9), np.int32(4)]
    assert len({int(default_rng(seed).integers(2**62)) for seed in seeds}) == len(seeds)


def test_the_global_state_of_mlx_is_left_alone(rng):
    mx.random.seed(0)
    expected = mx.random.uniform().item()
    mx.random.seed(0)
    xp.eval(rng.normal(size=3))
    assert mx.random.uniform().item() == expected


def test_copies_and_pickles_carry_on_the_stream(rng):
    rng.random()
    clones = [copy.deepcopy(rng), pickle.loads(pickle.dumps(rng))]
    assert [clone.random(3).tolist() for clone in clones] == [rng.random(3).tolist()] * 2


def test_threads_never_share_a_draw(rng):
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: float(rng.random(None, xp.float64)), range(99)))) == 99


@pytest.mark.parametrize(
    "draw",
    [
        lambda m: m.random.default_rng(0).normal(),
        lambda m: m.random.default_rng(0).gamma(m.float64(2), m.asarray(3.0)),
        lambda m: m.random.default_rng(0).poisson(3),
        lambda m: m.random.default_rng(0).integers(3),
        lambda m: m.random.RandomState(0).randint(3),
        lambda m: m.random.RandomState(0).uniform(3, 1),
        lambda m: m.random.RandomState(0).randn(),
        lambda m: m.random.RandomState(0).rand(),
    ],
)
def test_a_single_draw_promotes_as_numpys_does(draw, engine):
    ours, theirs = draw(xp), draw(np)
    assert type(ours) is (xp.Array if isinstance(theirs, np.generic) else type(theirs))
    assert (xp.ones(2, xp.float32) * ours).dtype == (np.ones(2, np.float32) * theirs).dtype


def test_a_single_draw_is_an_array_if_that_is_asked_for_or_traced(rng):
    asked = rng.normal(size=()), rng.normal(dtype=xp.float32), rng.random(device="cpu")
    assert {type(x) for x in asked} == {xp.Array}
    assert xp.grad(lambda loc: rng.normal(loc))(1.0) == 1


@pytest.mark.parametrize(
    "call", ["normal(", "gamma(2, ", "poisson(3, ", "integers(9, ", "choice(9, "]
)
def test_an_empty_size_gives_a_mutable_array(call):
    for m in (np, xp):
        draw = other = eval(f"rng.{call}size=())", {"rng": m.random.default_rng(0)})
        draw += 1
        assert draw is other and not m.isscalar(draw)


@pytest.mark.parametrize("ours", [False, True])
@pytest.mark.parametrize(
    ("low", "high"), [(0, 7), (-5, 2**32 - 5), (0, 2**32 + 1), (-(2**63), 2**63 - 1), (3, 4)]
)
def test_a_single_integer_is_that_of_an_array_of_one(low, high, ours):
    top = array([high])[0] if ours else high
    rng, other = default_rng(3), default_rng(3)
    for _ in range(70):  # past the end of what is computed ahead
        assert rng.integers(low, top) == other.integers(low, top, 1)[0]


@pytest.mark.parametrize("name", ["normal", "uniform"])
@pytest.mark.parametrize("dtype", [xp.float32, xp.float64])
@pytest.mark.parametrize("bounds", [(0.1, 0.7), (0, 1), (1, 1 + 2e-7), (-1e30, 1e30)])
def test_pythons_floats_as_parameters_give_the_draws_of_arrays(name, dtype, bounds):
    given = bounds, [array([x], "float64") for x in bounds]
    plain, general = [getattr(default_rng(1), name)(*x, 500, dtype=dtype) for x in given]
    assert_same(plain, np.array(general))


@pytest.mark.parametrize("size", [None, (), 0, 1, 3, (2, 0), (3, 1, 5)])
def test_shapes_and_default_dtypes(size, rng):
    shape = np.empty(() if size is None else size).shape
    for method in (rng.random, rng.uniform, rng.normal, rng.standard_normal):
        result = method(size=size)
        assert (np.array(result).shape, np.array(result).dtype) == (shape, xp.zeros(()).dtype)
        assert type(result) is (float if size is None else xp.Array)
    result = rng.integers(5, size=size)
    assert (np.array(result).shape, result.dtype) == (shape, xp.int64)


@pytest.mark.parametrize("dtype", FLOATS)
def test_distributions(dtype, rng):
    for draws, law in (
        (rng.random(LARGE, dtype), stats.uniform()),
        (rng.uniform(-2, 3, LARGE, dtype=dtype), stats.uniform(-2, 5)),
        (rng.normal(1, 2, LARGE, dtype=dtype), stats.norm(1, 2)),
    ):
        assert draws.dtype == dtype
        x = np.array(draws, "float64")
        assert stats.kstest(x, law.cdf).pvalue > 1e-3
        # MLX makes the two halves of an array together, and so does Box-Muller.
        squares = (x - law.mean()) ** 2
        for lag in (1, LARGE // 2, LARGE // 2 + 1):
            assert abs(np.corrcoef(squares[lag:], squares[:-lag])[0, 1]) < 0.02


@pytest.mark.parametrize(
    ("dtype", "digits"), [("float64", 53), ("float32", 24), ("float16", 11), ("bfloat16", 8)]
)
def test_resolution(dtype, digits, rng, monkeypatch):
    steps = np.array(rng.random(4000, dtype), "float64") * 2.0**digits
    assert (steps % 1 == 0).all()
    assert 0.45 < (steps % 2).mean() < 0.55
    rig_bits(monkeypatch, [-1])
    assert float(rng.random(None, dtype)) == 1 - 2.0**-digits
    assert 100 <= float(rng.uniform(100, 101, dtype=dtype)) < 101


@pytest.mark.parametrize(("dtype", "reach"), [("float64", 9.4925), ("float32", 6.7637)])
def test_normal_tails(dtype, reach, rng, monkeypatch):
    beyond = int(xp.count_nonzero(abs(rng.standard_normal(10**6, dtype)) > 3.5))
    assert stats.binomtest(beyond, 10**6, 2 * stats.norm.sf(3.5)).pvalue > 1e-3
    rig_bits(monkeypatch, [0])
    assert float(rng.standard_normal(None, dtype)) == pytest.approx(reach, abs=1e-3)
    rig_bits(monkeypatch, [-1])
    assert abs(float(rng.standard_normal(None, dtype))) < 1e-3


def test_array_parameters_broadcast(rng):
    centres = np.array([[0.0], [100.0]])
    assert_same(rng.normal(array(centres), [0, 0, 0], dtype=xp.float64), np.tile(centres, 3))
    assert_same(xp.floor(rng.uniform(centres, centres + 1, dtype=xp.float64)), centres)
    assert 2**70 <= float(rng.uniform(2**70, 2**71)) < 2**71
    draws = np.array(rng.integers([-3, 10], array([0, 12], "uint8"), (200, 2)))
    assert [set(column) for column in draws.T] == [{-3, -2, -1}, {10, 11}]


def test_parameters_can_be_differentiated_and_batched():
    noise, two = np.array(default_rng(1).normal(size=3, dtype=xp.float32)), array(2, "float32")

    def draw(scale):
        return default_rng(1).normal(0, scale, 3, dtype=xp.float32)

    assert_same(xp.jvp(draw, [two], [two / 2])[1][0], noise)
    assert_same(xp.vmap(draw)(xp.stack([two, two / 2])), [2 * noise, noise])


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_fill_their_dtype(dtype, rng):
    info = np.iinfo(dtype)
    for high, endpoint in ((info.max + 1, False), (info.max, True)):
        draws = rng.integers(info.min, high, 4000, dtype, endpoint)
        assert draws.dtype == dtype
        bits = np.unpackbits(np.array(draws)[:, None].view("uint8"), axis=1)
        assert abs(bits.mean(axis=0) - 0.5).max() < 0.04
    top = rng.integers(info.max - 1, info.max, 99, dtype, endpoint=True)
    assert set(top.tolist()) == {info.max - 1, info.max}


def test_random_booleans(rng):
    assert set(rng.integers(2, size=99, dtype=bool).tolist()) == {False, True}


@pytest.mark.parametrize("span", [3, 3 * 2**30, 3 * 2**62])
def test_integers_are_unbiased_where_one_word_would_not_be(span, rng):
    draws = np.array(rng.integers(span, size=LARGE, dtype=xp.uint64))
    for thirds in (draws // (span // 3), draws % 3):
        assert stats.chisquare(np.bincount(thirds.astype(int))).pvalue > 1e-3


@pytest.mark.parametrize("span", [1, 10, 2**32, 2**32 + 1, 10**19, 2**64 - 1, 2**64])
@pytest.mark.parametrize("words", [[0] * 4, [2**32 - 1] * 4, [4 * 10**9, 17, 2**31, 3**20]])
def test_integers_are_the_whole_part_of_a_long_product(span, words, rng, monkeypatch):
    words = words[: 3 if span <= 2**32 else 4]
    rig_bits(monkeypatch, words)
    fraction = sum(word << 32 * i for i, word in enumerate(words))
    assert int(rng.integers(span, dtype=xp.uint64)) == fraction * span >> 32 * len(words)


def test_permutations(rng):
    assert_same(xp.sort(rng.permutation(LARGE)), np.arange(LARGE))
    assert rng.permutation(0).shape == (0,)
    counts = Counter(tuple(rng.permutation(3).tolist()) for _ in range(300))
    assert len(counts) == 6
    assert stats.chisquare(list(counts.values())).pvalue > 1e-3


def test_an_array_is_shuffled_in_whole_slices(rng):
    data = np.arange(40).reshape(2, 20)
    x = array(data)
    shuffled = np.array(rng.permutation(x, axis=-1))
    assert (shuffled != data).any()
    assert_same(x, shuffled[:, np.argsort(shuffled[0])])
    assert sorted(rng.permutation([3, 1, 2]).tolist()) == [1, 2, 3]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda rng: default_rng(-1), ValueError, "default_rng: bad seed -1"),
        (lambda rng: default_rng(1.5), TypeError, "default_rng: bad seed 1.5"),
        (lambda rng: rng.random(-1), ValueError, "random: negative dimensions"),
        (lambda rng: rng.random((2**16, 2**16)), ValueError, "random: .* limit"),
        (lambda rng: rng.random(2, xp.int32), TypeError, "random: .* not int32"),
        (lambda rng: rng.random(device="tpu"), ValueError, "random: Device not understood"),
        (lambda rng: rng.uniform(2, 1), ValueError, "uniform: high - low < 0"),
        (lambda rng: rng.uniform(0, np.inf), OverflowError, "uniform: .* not finite"),
        (lambda rng: rng.uniform([0, 0], 1, 3), ValueError, r"uniform: .* \(2,\) .* \(3,\)"),
        (lambda rng: rng.normal(0, -1), ValueError, "normal: scale < 0"),
        (lambda rng: rng.normal(0, array([1, -1])), ValueError, "normal: scale < 0"),
        (lambda rng: rng.normal(1j), TypeError, "normal: .* not complex"),
        (lambda rng: rng.integers(0), ValueError, "integers: low >= high"),
        (lambda rng: rng.integers([1, 5], 5), ValueError, "integers: low >= high"),
        (lambda rng: rng.integers(257, dtype=xp.uint8), ValueError, "out of bounds for uint8"),
        (lambda rng: rng.integers(-1, 1, 1, xp.uint64), ValueError, "out of bounds for uint64"),
        (lambda rng: rng.integers(0, 2j), TypeError, "integers: the bounds must be real"),
        (lambda rng: rng.integers(2, dtype=float), TypeError, "integers: .* not float64"),
        (lambda rng: rng.permutation(2.5), TypeError, "permutation: .* must be an integer"),
        (lambda rng: rng.permutation([1], 1), np.exceptions.AxisError, "permutation"),
    ],
)
def test_bad_input_raises_at_the_call(call, error, message, rng):
    with pytest.raises(error, match=message):
        call(rng)


def test_any_number_of_generators_draw_in_turn_at_the_same_cost(monkeypatch):
    computed, words_of_keys = [], threefry.words_of_keys
    monkeypatch.setattr(
        threefry, "words_of_keys", lambda *args: computed.append(args) or words_of_keys(*args)
    )
    generators = default_rng(0).spawn(40)
    with xp.config(device="cpu", engine="auto"):
        draws = [[rng.random() for rng in generators] for _ in range(100)]
        assert len(computed) == 2 * len(generators)
        alone = default_rng(0).spawn(1)[0]
        assert [row[0] for row in draws] == [alone.random() for _ in draws]
    assert len(pickle.dumps(alone)) < 1000


@pytest.mark.parametrize(("dtype", "tiny"), [(xp.float64, 1e-315), (xp.float32, 2e-38)])
def test_shapes_near_zero_choose_a_corner_in_proportion(engine, dtype, tiny):
    rng = default_rng(0)
    shares = np.array(rng.dirichlet([tiny, 3 * tiny], 2000, dtype=dtype))
    for first in (shares[:, 0], np.array(rng.beta(tiny, 3 * tiny, 2000, dtype=dtype))):
        assert set(first) == {0, 1}
        assert first.mean() == pytest.approx(0.25, abs=0.03)
    assert (shares.sum(axis=1) == 1).all()


def test_reversed_bounds_are_random_under_vmap():
    tops, state = xp.full(500, 2.0), xp.random.RandomState(1)
    draws = xp.vmap(lambda top: state.uniform(top, 0))(tops)
    assert stats.kstest(np.array(draws), stats.uniform(0, 2).cdf).pvalue > 1e-3


@pytest.mark.parametrize("top", [3.7, np.float32(3.7), [3.7]])
def test_float_bounds_of_integers_are_truncated(top):
    expected = default_rng(0).integers(-1, np.array(top).astype(int).tolist(), 50).tolist()
    assert default_rng(0).integers(-1.5, top, 50).tolist() == expected
    assert {*xp.random.RandomState(0).randint(0, xp.asarray(top), 50).tolist()} == {0, 1, 2}
    with pytest.raises(ValueError, match="integers: a bound is NaN"):
        default_rng(0).integers(0, np.nan)


@pytest.mark.parametrize("length", [1, 2, 3, 5, 8, 37, 600])
@pytest.mark.parametrize("trials", [0, 1, 7, 19, 60, 10**4, 10**12])
def test_one_multinomial_draw_is_the_first_row_of_an_array_of_one(length, trials):
    ours, general, source = default_rng(1), default_rng(1), np.random.default_rng(length)
    for turn in range(6):
        weights = source.random(length) ** (1 + 2 * turn) * (source.random(length) > turn / 8)
        weights[turn % length] += 1e-3
        p = (xp.asarray, np.asarray, np.ndarray.tolist)[turn % 3](weights / weights.sum())
        p = xp.asarray(p, xp.float32) if turn == 3 else p
        counts = ours.multinomial(trials, p)
        assert_same(counts, np.array(general.multinomial(trials, p, 1)[0]))
        assert counts.device == default_device()
