"""The generated conformance page."""

import re
from xml.etree import ElementTree

from conformance import page
from conformance.results import Result, Target


def result(target, **fields):
    groups = {"<i>chapter": {"passed": 1200, "failed": 1, "skipped": 0}}
    failures = {"test[<script>]": "a | b <img src=x> *c*"}
    return Result("official", target, {}, {}, groups=groups, failures=failures, **fields)


def test_the_committed_page_matches_the_committed_results():
    for name, text in page.render(page.published()).items():
        assert (page.DOCS / name).read_text("utf-8") == text, "run: python -m conformance page"


def test_names_and_messages_are_escaped():
    files = page.render([result(Target(engine="mlx")), result(Target("<b>"))])
    for text in files.values():
        assert not re.search("<(script|img|i|b)[ >]", text)
    assert "test[&lt;script&gt;]" in files["conformance.html"]
    assert "a &#124; b &lt;img src=x&gt; &#42;c&#42;" in files["conformance.md"]
    assert "1,200 passed, 1 failed" in "".join(ElementTree.XML(files["conformance.svg"]).itertext())


def test_the_html_loads_nothing_else():
    assert not re.search(r"(src|href)=\"|url\(", page.render(page.published())["conformance.html"])


def test_publishing_keeps_whole_runs_and_only_our_failures(tmp_path):
    runs = [
        result(Target(engine="mlx")),
        result(Target("numpy")),
        result(Target(engine="auto"), partial=True),
    ]
    page.publish([run.save(tmp_path / "new") for run in runs], tmp_path / "kept", tmp_path)
    kept = {run.target.label: len(run.failures) for run in page.published(tmp_path / "kept")}
    assert kept == {"mlx_array_api mlx": 1, "numpy": 0}
    assert "1,200 (1 failed)" in (tmp_path / "conformance.html").read_text()
