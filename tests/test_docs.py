"""The code in the README and the docs runs, and the docs keep up with the product."""

import re

import pytest

from mancala_training import Config, load_config
from mancala_training.config import flattened
from support import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("checkpoints/*.md")]


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [p for p in PAGES if python_blocks(p)], ids=lambda page: page.name)
def test_the_python_on_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(python_blocks(page)), page, "exec"), {"__name__": "docs"})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


def test_every_config_key_and_metric_is_explained(tiny_run):
    page = (ROOT / "docs/training.md").read_text(encoding="utf-8")
    keys = {*dict(flattened(load_config("french_wari").to_dict())), *Config.model_fields}
    names = (keys - {"network", "self_play", "learner", "report"}) | set(tiny_run.metrics[-1])
    assert [name for name in names if f"`{name}`" not in page] == []
