"""A suite can run on a stand-in, and its result says so."""

from conformance import page, runner
from conformance.results import Target


def test_a_result_from_a_stand_in_is_labelled(tmp_path):
    file = tmp_path / "test_it.py"
    file.write_text(
        "import mlx_array_api as xp\n"
        "def test_it():\n"
        "    least = xp.asarray(2.0**-126, dtype='float32')\n"
        "    assert (least.device, float(least / 2)) == ('gpu', 0)\n"
    )
    suite = runner.Suite("official", tmp_path, [file], lambda test: "all")
    result = runner.run(suite, Target("mlx_array_api", "mlx", "gpu", "metal"), runner.Options())
    assert result.totals == {"passed": 1}
    text = page.render([result])["conformance.md"]
    assert "| mlx_array_api mlx metal stand-in | 1 | 0 |" in text
    assert "Real Metal is untested" in text
