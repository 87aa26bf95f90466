"""Cubed with our arrays as its blocks. It chooses them at import, so each test is a process."""

from importlib.util import find_spec

import pytest

from tests.support import run_script

pytestmark = pytest.mark.skipif(
    not (find_spec("cubed") and find_spec("distributed")),
    reason="needs cubed and dask, from the `neighbours` extra",
)
BACKEND = {"CUBED_BACKEND_ARRAY_API_MODULE": "mlx_array_api"}


def test_operations_agree_with_numpy(engine, tmp_path):
    script = f"""
        import cubed
        from tests.support import assert_same, sample

        spec = cubed.Spec({str(tmp_path)!r}, allowed_mem="100MB", executor_name="threads")
        data = sample((6, 4), "float64")
        x = cubed.from_array(xp.asarray(data), chunks=(4, 3), spec=spec)
        for operation in [
            lambda ns, x: ns.where(x > 0, ns.exp(x), x - x[0, :]),
            lambda ns, x: ns.sum(ns.astype(x * 9, ns.int32), axis=0),
            lambda ns, x: ns.mean(x, axis=0),
            lambda ns, x: ns.std(x, axis=1),
            lambda ns, x: ns.nanmean(ns.where(x > 1, x * np.nan, x)),
            lambda ns, x: ns.argmax(x, axis=1),
            lambda ns, x: ns.concat([x, x[[5, 0], :]]),
            lambda ns, x: x.T @ x,
        ]:
            assert_same(operation(cubed, x).compute(), operation(np, data), ulps=8, scale=1)
    """
    run_script(script, engine, **BACKEND)


def test_on_a_dask_cluster_of_two_processes(tmp_path):
    script = f"""
        import os
        import cubed
        from distributed import LocalCluster
        from tests.support import assert_same, sample

        def worker_id(block):
            assert isinstance(block, xp.Array), type(block)
            return xp.full(block.shape, os.getpid())

        with LocalCluster(
            host="127.0.0.1",
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            dashboard_address=None,
            # Even with no dashboard the scheduler serves HTTP, by default on a fixed port.
            scheduler_kwargs={{"dashboard_address": "127.0.0.1:0"}},
            local_directory={str(tmp_path)!r},
        ) as cluster:
            spec = cubed.Spec(
                {str(tmp_path)!r},
                allowed_mem="100MB",
                executor_name="dask",
                executor_options={{"compute_kwargs": {{"address": cluster.scheduler_address}}}},
            )
            data = sample((800, 20), "float64")
            x = cubed.from_array(data, chunks=(100, 20), spec=spec)
            mean, gram, ids = cubed.compute(
                cubed.mean(cubed.tanh(x), axis=0),
                x.T @ x,
                cubed.map_blocks(worker_id, x, dtype=xp.int64),
            )
            workers = {{nanny.pid for nanny in cluster.workers.values()}}

        assert_same(mean, np.tanh(data).mean(axis=0), ulps=8, scale=1)
        assert_same(gram, data.T @ data, ulps=8, scale=len(data))
        assert len(workers) == 2 and set(xp.unique_values(ids).tolist()) == workers
    """
    run_script(script, timeout=300, **BACKEND)
