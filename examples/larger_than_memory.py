"""Reduce and multiply a Zarr array that is larger than the memory its workers are allowed.

Cubed plans the work and hands blocks to worker processes, which compute them with MLX.
Needs the `neighbours` extra, and 0.6 GB in the temporary folder.
"""

import os
import tempfile

os.environ["CUBED_BACKEND_ARRAY_API_MODULE"] = "mlx_array_api"  # read when Cubed is imported

import cubed
import cubed.array_api as xp
import numpy as np
import zarr

ROWS, COLUMNS, BLOCK_ROWS = 2**21, 64, 2**16
ALLOWED = 400_000_000  # bytes for each worker
RESERVED = 200_000_000  # of which this much is for Python and its libraries


class PeakMemory(cubed.Callback):
    """The most memory that any worker process has had resident."""

    bytes = 0

    def on_task_end(self, event):
        self.bytes = max(self.bytes, event.peak_measured_mem_end)


def write_samples(path):
    """Fill a Zarr array a block at a time. Return NumPy's answers, gathered on the way."""
    samples = zarr.create_array(
        path, shape=(ROWS, COLUMNS), chunks=(BLOCK_ROWS, COLUMNS), dtype="f4", compressors=None
    )
    rng = np.random.default_rng(0)
    total, gram = np.zeros(COLUMNS), np.zeros((COLUMNS, COLUMNS))
    for start in range(0, ROWS, BLOCK_ROWS):
        block = rng.random((BLOCK_ROWS, COLUMNS), dtype=np.float32)
        samples[start : start + BLOCK_ROWS] = block
        total += block.sum(axis=0, dtype=np.float64)
        gram += block.T @ block
    return total / ROWS, gram


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "samples.zarr")
        expected_mean, expected_gram = write_samples(path)

        spec = cubed.Spec(
            work_dir=folder,
            allowed_mem=ALLOWED,
            reserved_mem=RESERVED,
            executor_name="processes",
            executor_options={"max_workers": 2},
        )
        x = cubed.from_zarr(path, spec=spec)
        peak = PeakMemory()
        mean, gram = cubed.compute(xp.mean(x, axis=0), x.T @ x, callbacks=[peak])

    print(f"array: {x.nbytes / 1e6:.0f} MB")
    print(f"allowed to a worker: {ALLOWED / 1e6:.0f} MB")
    print(f"most that a worker used: {peak.bytes / 1e6:.0f} MB")
    np.testing.assert_allclose(mean, expected_mean, rtol=1e-5)
    np.testing.assert_allclose(gram, expected_gram, rtol=1e-5)
    print(f"The column means and x.T @ x, from {type(gram).__module__}, agree with NumPy.")


if __name__ == "__main__":
    main()
