"""Ordinary NumPy programs from twenty fields. Each takes the module that it would import as `np`.

The two libraries draw different numbers from a seed, so measurements come from Python's `random`.
"""

import io
import math
import random


def noise(np, *shape, seed=0):
    source = random.Random(seed)
    return np.array([source.gauss(0, 1) for _ in range(math.prod(shape))]).reshape(shape)


def astronomy(np):
    """A star cluster, by the leapfrog method."""
    pos, vel = noise(np, 12, 3), 0.1 * noise(np, 12, 3, seed=1)
    mass = np.linspace(0.5, 1.5, 12)
    vel -= np.average(vel, axis=0, weights=mass)

    def acceleration(pos):
        d = pos[np.newaxis] - pos[:, np.newaxis]
        r2 = np.sum(d**2, -1) + 0.05
        np.fill_diagonal(r2, np.inf)
        return np.einsum("ijk,ij,j->ik", d, np.power(r2, -1.5), mass)

    for _ in range(10):
        vel += 0.005 * acceleration(pos)
        pos += 0.01 * vel
        vel += 0.005 * acceleration(pos)
    i, j = np.triu_indices(len(mass), 1)
    potential = -np.sum(mass[i] * mass[j] / np.linalg.norm(pos[i] - pos[j], axis=1))
    return pos, potential, np.cross(pos, mass[:, None] * vel).sum(0)


def fluid_dynamics(np):
    """Vorticity in a periodic box, by a spectral method."""
    n = 16
    y, x = np.mgrid[0:n, 0:n] * (2 * np.pi / n)
    w = np.sin(x) * np.cos(2 * y) + 0.3 * np.cos(3 * x)
    kx, ky = np.meshgrid(np.fft.fftfreq(n, 1 / n), np.fft.fftfreq(n, 1 / n))
    k2 = kx**2 + ky**2
    inverse = np.divide(1, k2, out=np.zeros_like(k2), where=k2 > 0)
    for _ in range(4):
        spectrum = np.fft.fft2(w)
        u = np.real(np.fft.ifft2(1j * ky * spectrum * inverse))
        v = np.real(np.fft.ifft2(-1j * kx * spectrum * inverse))
        wy, wx = np.gradient(w, 2 * np.pi / n)
        w = np.fft.ifft2(spectrum * np.exp(-0.001 * k2)).real - 0.02 * (u * wx + v * wy)
    return w, np.hypot(u, v).max()


def finance(np):
    """Risk and drawdown of the portfolio of least variance."""
    prices = 100 * np.cumprod(1 + 0.01 * noise(np, 120, 4), axis=0)
    returns = np.diff(np.log(prices), axis=0)
    weights = np.linalg.solve(np.cov(returns, rowvar=False), np.ones(4))
    weights /= weights.sum()
    daily = returns.dot(weights)
    wealth = np.exp(np.r_[0, daily.cumsum()])
    drawdown = 1 - wealth / np.maximum.accumulate(wealth)
    at_risk = np.percentile(daily, 5)
    average = np.convolve(wealth, np.ones(10) / 10, mode="valid")
    return (
        weights,
        drawdown.max(),
        int(np.argmax(drawdown)),
        daily[daily <= at_risk].mean(),
        average,
    )


def audio(np):
    """The pitch of a filtered tone, frame by frame."""
    rate = 2000
    t = np.arange(1024) / rate
    signal = np.sin(2 * np.pi * 250 * t) + 0.1 * noise(np, 1024)
    taps = np.sinc(0.4 * (np.arange(31) - 15)) * np.hamming(31)
    smooth = np.convolve(signal, taps / np.sum(taps), "same")
    frames = np.lib.stride_tricks.sliding_window_view(smooth, 128)[::64] * np.hanning(128)
    spectra = np.fft.rfft(frames)
    peaks = np.abs(spectra).argmax(1)
    level = 20 * np.log10(np.amax(np.abs(spectra), axis=1))
    samples = np.clip(np.rint(smooth * 20), -15, 15).astype(np.int16)
    return (
        np.fft.rfftfreq(128, 1 / rate)[peaks],
        level,
        np.unwrap(np.angle(spectra[:, 16])),
        samples,
    )


def image_processing(np):
    """Equalise a picture, and find its edges."""
    y, x = np.ogrid[:24, :32]
    image = np.zeros((24, 32, 3), np.uint8)
    image[(x - 16) ** 2 + (y - 12) ** 2 < 50] = [200, 120, 40]
    image[..., 2] += (x * 3 + y).astype(np.uint8)
    gray = (np.dot(image.astype(int), [77, 150, 29]) >> 8).astype(np.uint8)
    cdf = np.bincount(gray.ravel(), minlength=256).cumsum()
    equalised = (255 * cdf // cdf[-1])[gray]
    padded = np.pad(equalised, 1, mode="edge").astype(np.float32)
    sobel = np.outer([1, 2, 1], [-1, 0, 1])
    gx, gy = (
        sum(k[i, j] * padded[i : i + 24, j : j + 32] for i, j in np.ndindex(3, 3))
        for k in (sobel, sobel.T)
    )
    edges = np.hypot(gx, gy) > 300.5
    rows, columns = np.where(edges)
    return np.rot90(equalised), np.packbits(edges, axis=1), rows.min(), np.ptp(columns)


def machine_learning(np):
    """A network with one hidden layer, trained by hand."""
    X = noise(np, 40, 3)
    labels = (X[:, 0] * X[:, 1] > 0).astype(int)
    targets = np.eye(2)[labels]
    W1, W2, b = 0.5 * noise(np, 3, 8, seed=1), 0.5 * noise(np, 8, 2, seed=2), np.zeros(8)
    losses = []
    for _ in range(8):
        hidden = np.maximum(0, np.dot(X, W1) + b)
        scores = hidden.dot(W2)
        p = np.exp(scores - np.max(scores, 1, keepdims=True))
        p /= np.sum(p, 1, keepdims=True)
        losses.append(-np.log(p[range(len(X)), labels]).mean())
        back = np.dot(p - targets, W2.T) / len(X)
        back[hidden <= 0] = 0
        W2 -= 0.5 * hidden.T @ (p - targets) / len(X)
        W1 -= 0.5 * X.T @ back
        b -= 0.5 * back.sum(0)
    confusion = np.zeros((2, 2), int)
    np.add.at(confusion, (labels, p.argmax(1)), 1)
    return np.array(losses), confusion, f"{losses[-1]:.2f}"


def econometrics(np):
    """Least squares with standard errors, from a table with gaps."""
    rows = [
        f"{i},{'' if i % 7 == 3 else math.sin(i)},{2 + 0.3 * i + math.cos(i * i)}"
        for i in range(30)
    ]
    table = np.genfromtxt(io.StringIO("\n".join(rows)), delimiter=",")
    gaps = np.isnan(table)
    table[gaps] = np.take(np.nanmedian(table, axis=0), np.where(gaps)[1])
    X, y = np.column_stack([np.ones(len(table)), table[:, :2]]), table[:, -1]
    beta, squares, rank, _ = np.linalg.lstsq(X, y, rcond=None)
    errors = np.sqrt(np.diag(np.linalg.inv(X.T @ X)) * squares[0] / (len(y) - rank))
    residuals = y - X @ beta
    return beta, errors, np.corrcoef(residuals[1:], residuals[:-1])[0, 1], np.std(y, ddof=1)


def quantum_mechanics(np):
    """A chain of three spins, evolved in time."""
    sx, sz = np.array([[0, 1], [1, 0]], dtype=complex), np.diag([1.0, -1.0])

    def on(op, site):
        return np.kron(np.kron(np.identity(2**site), op), np.identity(2 ** (2 - site)))

    H = -sum(on(sz, i) @ on(sz, i + 1) for i in range(2)) - 0.7 * sum(on(sx, i) for i in range(3))
    assert np.allclose(H, H.conj().T)
    energies, states = np.linalg.eigh(H)
    psi = np.zeros(8, dtype=np.complex128)
    psi[0] = 1
    psi = states @ (np.exp(-1.3j * energies) * (states.conjugate().T @ psi))
    rho = np.trace(np.outer(psi, np.conj(psi)).reshape(2, 4, 2, 4), axis1=1, axis2=3)
    p = np.linalg.eigvalsh(rho)
    return energies, np.vdot(psi, on(sz, 0) @ psi).real, -np.sum(p * np.log2(p))


def bioinformatics(np):
    """Align two sequences, and count their codons."""
    a, b = (
        np.searchsorted([65, 67, 71, 84], np.frombuffer(s, np.uint8))
        for s in (b"GATTACAGATTA", b"GCATGCAGT")
    )
    match = np.where(np.equal.outer(a, b), 2, -1)
    score = np.zeros((a.size + 1, b.size + 1), dtype=np.int32)
    score[:, 0], score[0] = -np.arange(a.size + 1), -np.arange(b.size + 1)
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            score[i, j] = max(
                score[i - 1, j - 1] + match[i - 1, j - 1], score[i - 1, j] - 1, score[i, j - 1] - 1
            )
    codons, counts = np.unique(np.concatenate((a, b)).reshape(-1, 3), axis=0, return_counts=True)
    best = np.unravel_index(score.argmax(), score.shape)
    return score, codons, counts, [int(k) for k in best], np.mean(np.isin(a, [1, 2]))


def epidemiology(np):
    """An outbreak among three age groups, by the Runge-Kutta method."""
    contacts = np.array([[9, 3, 1], [3, 6, 2], [1, 2, 3]]) * 0.06

    def rates(state):
        s, i, _ = np.split(state, 3)
        new = s * np.dot(contacts, i)
        return np.hstack([-new, new - 0.2 * i, 0.2 * i])

    days, dt = np.linspace(0, 30, 16, retstep=True)
    history = np.empty((len(days), 9))
    history[0] = np.repeat([0.99, 0.01, 0], 3)
    for n, y in enumerate(history[:-1]):
        k1 = rates(y)
        k2 = rates(y + dt / 2 * k1)
        k3 = rates(y + dt / 2 * k2)
        history[n + 1] = y + dt / 6 * (k1 + 2 * k2 + 2 * k3 + rates(y + dt * k3))
    ill = history[:, 3:6].mean(axis=1)
    r0 = np.max(np.abs(np.linalg.eigvals(contacts / 0.2)))
    return history, np.trapezoid(ill, days), np.interp([3.3, 17], days, ill), r0


def structural_engineering(np):
    """The forces in a truss, by finite elements."""
    nodes = np.array([(0, 0), (2, 0), (4, 0), (1, 1.5), (3, 1.5)])
    bars = np.array([(0, 1), (1, 2), (0, 3), (3, 1), (1, 4), (4, 2), (3, 4)])
    K, rows = np.zeros((10, 10)), []
    for i, j in bars:
        dx, dy = nodes[j] - nodes[i]
        angle, length = np.arctan2(dy, dx), math.hypot(dx, dy)
        c = np.array([np.cos(angle), np.sin(angle)])
        k = np.outer(c, c) * 100 / length
        dofs = [2 * i, 2 * i + 1, 2 * j, 2 * j + 1]
        K[np.ix_(dofs, dofs)] += np.block([[k, -k], [-k, k]])
        rows.append((dofs, np.append(-c, c) * 100 / length))
    free = np.setdiff1d(np.arange(10), [0, 1, 5])
    load, u = np.zeros(10), np.zeros(10)
    load[3] = -10
    u[free] = np.linalg.solve(K[free][:, free], load[free])
    return u, np.array([row @ u[dofs] for dofs, row in rows]), np.linalg.cond(K[np.ix_(free, free)])


def geography(np):
    """Distances between cities, and a tour of them."""
    lat, lon = np.radians(
        [[51.5, 48.9, 40.4, 41.9, 52.5, 59.3], [-0.1, 2.4, -3.7, 12.5, 13.4, 18.1]]
    )
    h = np.sin(np.subtract.outer(lat, lat) / 2) ** 2
    h += np.outer(np.cos(lat), np.cos(lat)) * np.sin(np.subtract.outer(lon, lon) / 2) ** 2
    km = 2 * 6371 * np.arcsin(np.sqrt(h))
    tour, left = [0], np.ones(6, bool)
    for _ in range(5):
        left[tour[-1]] = False
        tour.append(np.flatnonzero(left)[km[tour[-1], left].argmin()])
    bearing = np.mod(np.degrees(np.arctan2(np.ediff1d(lon[tour]), np.ediff1d(lat[tour]))), 360)
    return (
        km[tour, np.roll(tour, -1)].sum(),
        np.array(tour),
        bearing,
        np.digitize(km[0], [500, 1300]),
    )


def climate(np):
    """The trend in monthly temperatures with missing readings."""
    months, lats = np.arange(96), np.linspace(-60, 60, 5)
    data = (
        15 + 8 * np.sin(2 * np.pi * months / 12)[:, None] * np.sign(lats) + 0.01 * months[:, None]
    )
    data += 0.2 * noise(np, 96, 5)
    data.flat[::37] = np.nan
    anomaly = data - np.tile(np.nanmean(data.reshape(-1, 12, 5), 0), (8, 1))
    weights = np.broadcast_to(np.cos(np.deg2rad(lats)), data.shape)
    with np.errstate(invalid="ignore"):
        series = np.nansum(anomaly * weights, 1) / np.sum(weights, 1, where=~np.isnan(data))
    trend = np.polyfit(months / 12, series, 1)
    yearly = np.add.reduceat(series, np.arange(0, 96, 12)) / 12
    return (
        trend,
        np.polyval(trend, 10),
        yearly,
        np.nanpercentile(anomaly, [10, 90], axis=0),
        np.nan_to_num(anomaly),
    )


def robotics(np):
    """Track a moving target with a Kalman filter."""
    F = np.kron(np.eye(2), [[1, 0.1], [0, 1]])
    H, R = np.delete(np.eye(4), [1, 3], axis=0), np.diagflat([0.04, 0.09])
    t = np.arange(15) * 0.1
    x, P, track = np.zeros((4, 1)), 10 * np.eye(4), []
    for z in np.c_[2 * t, 1 - t] + 0.2 * noise(np, 15, 2):
        x, P = F @ x, np.linalg.multi_dot([F, P, F.T]) + 0.001 * np.eye(4)
        gain = P @ H.T @ np.linalg.inv(H @ P @ np.transpose(H) + R)
        x = x + gain @ (np.atleast_2d(z).T - H @ x)
        P = (np.eye(4) - gain @ H) @ P
        track.append(np.squeeze(x))
    return np.vstack(track), np.trace(P), np.rad2deg(np.arctan(x[3, 0] / x[1, 0]))


def networks(np):
    """Ranks, shortest paths and triangles of a graph."""
    n = 14
    source = np.tile(np.arange(n), 2)
    target = np.concatenate([(np.arange(n) + 1) % n, np.arange(n) ** 2 % 11])
    A = np.zeros((n, n))
    A[source, target] = 1
    A.flat[:: n + 1] = 0
    rank, previous = np.full(n, 1 / n), np.zeros(n)
    while not np.allclose(rank, previous, rtol=0, atol=1e-5):
        previous, rank = rank, 0.5 / n + 0.5 * (rank / A.sum(1)) @ A
    distance = np.where(A, 1.0, np.inf)
    for k in range(n):
        np.minimum(distance, distance[:, [k]] + distance[k], out=distance)
    both = np.logical_or(A, A.T).astype(int)
    order = np.lexsort((np.arange(n), -both.sum(0)))
    return (
        rank,
        distance,
        np.trace(np.linalg.matrix_power(both, 3)) // 6,
        order,
        np.argwhere(np.triu(both)),
    )


def number_theory(np):
    """Primes, their gaps, and Euler's totient."""
    sieve = np.ones(400, dtype=np.bool_)
    sieve[:2] = False
    for p in range(2, int(np.sqrt(400)) + 1):
        if sieve[p]:
            sieve[p * p :: p] = False
    primes = np.nonzero(sieve)[0]
    n = np.arange(1, 25)
    totient = np.count_nonzero(np.tril(np.gcd.outer(n, n) == 1), axis=1)
    tens, units = np.divmod(primes, 10)
    twins = np.intersect1d(primes, primes + 2)
    return (
        np.bincount(np.diff(primes)),
        totient,
        np.lcm.reduce(n[:12]),
        tens[units == 7],
        twins,
        np.bitwise_xor.reduce(primes),
    )


def chemistry(np):
    """Superpose two molecules, and histogram their distances."""
    P = noise(np, 15, 3)
    c, s = np.cos(0.6), np.sin(0.6)
    Q = P @ np.array([[c, -s, 0], [s, c, 0], [0, 0, 1]]).T + 0.05 * noise(np, 15, 3, seed=3) + 2
    P, Q = P - np.mean(P, 0), Q - np.mean(Q, 0)
    U, _, Vt = np.linalg.svd(np.dot(np.transpose(P), Q))
    rotation = U @ np.diag([1, 1, np.sign(np.linalg.det(U @ Vt))]) @ Vt
    rmsd = np.sqrt(np.square(P @ rotation - Q).sum(1).mean())
    d = P[:, None] - P
    d -= 4 * np.around(d / 4)
    counts, edges = np.histogram(
        np.linalg.norm(d, axis=-1)[np.triu_indices(15, k=1)], bins=6, range=(0, 3)
    )
    return rmsd, np.arccos((np.trace(rotation) - 1) / 2), counts / np.diff(edges**3)


def neuroscience(np):
    """Spikes of leaky integrating neurons."""
    current = np.linspace(1.13, 2.9, 6, dtype=np.float32)
    v, spikes = np.zeros_like(current), np.zeros((60, 6), dtype=bool)
    for step in range(len(spikes)):
        v += np.float32(0.2) * (current - v)
        np.greater(v, 1, out=spikes[step])
        np.putmask(v, spikes[step], 0)
    times, cells = spikes.nonzero()
    intervals = [np.median(np.diff(times[cells == k])) for k in np.unique(cells)]
    rate = spikes.sum(1) - spikes.sum(1).mean()
    kinds = np.select([spikes.sum(0) > 15, spikes.sum(0) > 8], [2, 1], 0)
    return (
        np.array(intervals),
        np.correlate(rate, rate, "full")[59:],
        kinds,
        np.histogram2d(times, cells, (4, 2))[0],
    )


def text_retrieval(np):
    """Rank documents by the cosine of their weighted word counts."""
    documents = [
        "the cat sat on the mat",
        "the dog ate the cat food",
        "dogs chase a red ball",
        "a cat and a dog",
        "food on a red mat",
    ]
    words = sorted({word for text in documents for word in text.split()})
    counts = np.array([[text.split().count(word) for word in words] for text in documents])
    idf = np.log(np.true_divide(1 + len(documents), 1 + np.count_nonzero(counts, 0))) + 1
    vectors = counts * idf
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    similar = np.inner(vectors, vectors) - 2 * np.identity(len(vectors))
    nearest = np.argsort(-similar, 1)[:, :2]
    heaviest = words[np.argmax(counts.sum(0))]
    return (
        np.take_along_axis(similar, nearest, 1),
        nearest,
        heaviest,
        np.partition(similar.ravel(), -3)[-3],
    )


def statistical_physics(np):
    """A magnet in the cold, by Metropolis sweeps. Any random stream ends in the same state."""
    rng = np.random.default_rng(0)
    spins = np.ones((8, 8), np.int8)
    spins[tuple(rng.choice(4, size=(2, 3)) * 2)] = -1
    board = np.indices(spins.shape).sum(0) % 2
    for _ in range(3):
        for colour in (0, 1):
            field = sum(np.roll(spins, shift, axis) for shift in (-1, 1) for axis in (0, 1))
            accept = rng.random(spins.shape) < np.exp(-6.0 * spins * field)
            spins[accept & (board == colour)] *= -1
    np.random.seed(1)
    walks = np.random.randn(4000, 4).cumsum(axis=1)
    assert np.array_equal(spins, np.flipud(spins))
    return (
        spins,
        round(np.var(walks[:, -1]) / 4),
        math.trunc(spins.mean()),
        spins.sum().is_integer(),
    )


PROGRAMS = [
    astronomy,
    fluid_dynamics,
    finance,
    audio,
    image_processing,
    machine_learning,
    econometrics,
    quantum_mechanics,
    bioinformatics,
    epidemiology,
    structural_engineering,
    geography,
    climate,
    robotics,
    networks,
    number_theory,
    chemistry,
    neuroscience,
    text_retrieval,
    statistical_physics,
]
