"""The code in the README and the docs runs, and the docs keep up with the product."""

import re

import pytest

from mancala_env.support.settings import flattened
from mancala_training import Config, load_config
from mancala_training.algorithms import ALGORITHMS
from support import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("checkpoints/*.md")]


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def with_cost(page):
    trains = any("train(" in block for block in python_blocks(page))
    return pytest.param(page, id=page.name, marks=[pytest.mark.slow] * trains)


@pytest.mark.parametrize("page", [with_cost(page) for page in PAGES if python_blocks(page)])
def test_the_python_on_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "examples")
    exec(compile("\n".join(python_blocks(page)), page, "exec"), {"__name__": "docs"})


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)", page.read_text(encoding="utf-8")):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_network_on_the_page_is_the_one_that_it_trains():
    source = (ROOT / "examples/ring.py").read_text(encoding="utf-8")
    page = (ROOT / "docs/your_idea.md").read_text(encoding="utf-8")
    assert source[source.index("class ") :] in page


def test_every_config_key_and_metric_is_explained(tiny_run):
    page = (ROOT / "docs/training.md").read_text(encoding="utf-8")
    keys = {*Config.model_fields, "network.module", "network.arguments"}
    for algorithm in ALGORITHMS:
        keys |= dict(flattened(load_config("french_wari", algorithm=algorithm).to_dict())).keys()
    names = (keys - {"network", "self_play", "learner", "report"}) | set(tiny_run.metrics[-1])
    assert [name for name in names if f"`{name}`" not in page] == []
