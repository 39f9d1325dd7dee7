"""The tour and the progress bars in a real JupyterLab, in a headless Chromium.

MANCALA_EXTRAS=notebook ./run test -n 0 -m slow tests/jupyter/test_jupyterlab.py
JUPYTER_PYTHON may name another Python for JupyterLab and its kernels, such as one with the wheel.
"""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from support import CHROMIUM, OFFLINE, ROOT, TINY_RUN

pytestmark = pytest.mark.slow

PYTHON = os.environ.get("JUPYTER_PYTHON", sys.executable)
PATIENCE_MS = 120_000
TALL = {"width": 1200, "height": 8000}  # JupyterLab draws only the cells that are in view.
PRIVATE = [
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--port=0",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]

# Each job stands still until the test has seen its bar, and made the file that it waits for.
JOBS = f"""
import os, time
import mancala_env as me
from mancala_training import train

def wait_for(file):
    while not os.path.exists(file):
        time.sleep(0.05)

game, tiny = me.load_game("lam_waladach"), {TINY_RUN | {"game": "lam_waladach", "steps": 64}}
agent = me.as_agent(lambda seen, mask: wait_for("Grading") or mask.argmax(), game)
me.grade(agent, game, limit=2)
# %%
with me.Trial("Trying", game, steps=1):
    wait_for("Trying")
# %%
train(tiny, lambda _: wait_for("Self-play"), out="loud");
# %%
result = train(tiny, out="quiet", progress=False)
# %%
result
# %%
result.plot()
# %%
train(tiny, out="quiet")
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("notebooks")


@pytest.fixture(scope="module")
def jupyter(folder, tmp_path_factory):
    """Starts a command of Jupyter's, with none of the user's settings, kernels or trust."""
    home = str(tmp_path_factory.mktemp("jupyter"))
    own = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    env = os.environ | dict.fromkeys(own, home)

    def start(name, *arguments, **more):
        command = [Path(PYTHON).with_name(f"jupyter-{name}"), *arguments]
        return subprocess.Popen(command, cwd=folder, env=env, **more)

    return start


@pytest.fixture(scope="module")
def tour(jupyter, folder):
    """The tour after a run, in which any error fails."""
    path = Path(shutil.copy(ROOT / "examples/tour.ipynb", folder))
    assert jupyter("execute", "--inplace", path).wait() == 0
    return path


@pytest.fixture(scope="module")
def open_notebook(jupyter, folder):
    """Opens a file in a new tab, and returns its code cells."""
    token, log = secrets.token_hex(), folder / "lab.log"
    with log.open("w") as errors, sync_playwright() as playwright:
        expect.set_options(timeout=PATIENCE_MS)
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE).new_page()
        page.set_viewport_size(TALL)
        page.set_default_timeout(PATIENCE_MS)
        server = jupyter("lab", *PRIVATE, f"--IdentityProvider.token={token}", stderr=errors)

        def open_(path):
            while not (at := re.search(r"http://127\.0\.0\.1:[1-9]\d+/", log.read_text())):
                assert server.poll() is None, log.read_text()
                page.wait_for_timeout(100)
            page.goto(f"{at[0]}doc/workspaces/{path.stem}/tree/{path.name}?token={token}")
            return page.locator(".jp-CodeCell")

        yield open_
        server.terminate()
        server.wait()


def output(cells, source):
    return cells.filter(has=cells.page.locator(".cm-content", has_text=source)).last.locator(
        ".jp-OutputArea"
    )


def expect_pictures(area, count):
    expect(area.locator("img")).to_have_count(count)
    for picture in area.locator("img").all():
        assert picture.evaluate("async img => (await img.decode(), img.width)") > 300


def test_the_tour_learns_and_prints_no_warning(tour):
    cells = {cell["id"]: cell.get("outputs", []) for cell in json.loads(tour.read_text())["cells"]}
    assert not cells["install"]
    assert not [
        each for outputs in cells.values() for each in outputs if each.get("name") == "stderr"
    ]
    table = "".join(cells["compare"][-1]["data"]["text/plain"])
    assert "baseline/" in table
    assert float(re.search(r"^mine +(\d+\.\d)", table, re.M)[1]) > 20  # Greedy gets 12.


def test_untrusted_the_tour_shows_boards_moves_tables_and_its_plot(tour, open_notebook):
    cells = open_notebook(tour)
    expect_pictures(output(cells, "game.initial()"), 1)
    expect_pictures(trace := output(cells, "game.trace("), 2)
    expect(trace).to_contain_text("lap 1: sows 3 from e, ending in h")
    expect(output(cells, "me.compare(").get_by_role("cell", name="mine").first).to_be_visible()
    expect_pictures(output(cells, "comparison.plot()"), 1)
    expect_pictures(record := output(cells, ".record"), 2)
    expect(record.get_by_role("cell", name=re.compile(r"^[a-l]:\d$")).first).to_be_visible()
    expect(record).to_contain_text(re.compile(r"Move \d+ decided the game"))
    expect(record).to_contain_text(re.compile(r"run the cell again\.\s*$"))  # No script follows.
    expect(record.locator(".viewer")).to_have_count(0)


def test_trusted_its_record_is_the_viewer(tour, jupyter, open_notebook):
    copy = tour.with_stem("trusted")  # Trust goes by the contents, so these must differ.
    copy.write_text(tour.read_text().replace("# A tour", "# A trusted tour"))
    assert jupyter("trust", copy).wait() == 0
    record = output(open_notebook(copy), ".record")
    viewer = record.locator(".viewer")
    viewer.get_by_role("button", name="Next move").click()
    expect(viewer).to_have_attribute("data-turn", "1")
    expect(record.get_by_text("trust this notebook")).to_be_hidden()

    viewer.page.keyboard.press("ArrowRight")
    expect(viewer).to_have_attribute("data-turn", "2")
    with viewer.page.expect_request(lambda sent: sent.method == "PUT" and "/contents/" in sent.url):
        viewer.page.keyboard.press("Control+s")
    viewer.page.keyboard.press("Shift+Enter")  # JupyterLab's: run this cell, and go to the next.
    expect(viewer.page.locator(".jp-Cell.jp-mod-active .viewer")).to_have_count(0)
    expect(viewer.page.locator(".jp-Cell.jp-mod-active", has_text=".record")).to_have_count(0)


def test_long_jobs_show_a_bar_unless_they_are_quiet(folder, open_notebook):
    notebook = json.loads((ROOT / "examples/tour.ipynb").read_text(encoding="utf-8"))
    empty = next(cell for cell in notebook["cells"] if cell["cell_type"] == "code")
    notebook["cells"] = [
        empty | {"id": f"job-{number}", "source": source.strip()}
        for number, source in enumerate(JOBS.split("# %%"))
    ]
    (path := folder / "jobs.ipynb").write_text(json.dumps(notebook))
    cells = open_notebook(path)
    expect(cells.page.get_by_text("| Idle")).to_be_visible()
    cells.page.get_by_role("menuitem", name="Run", exact=True).click()
    cells.page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()
    areas = cells.locator(".jp-OutputArea")
    for number, job in enumerate(["Grading", "Trying", "Self-play"]):
        expect(areas.nth(number)).to_contain_text(re.compile(rf"{job}.*% \|"))
        (folder / job).touch()
    expect(areas.nth(6)).to_contain_text("Add resume=True to go on with it")
    expect(areas.filter(has_text="% |")).to_have_count(0)
    expect(areas.nth(2)).to_contain_text("64 moves")
    expect(areas.nth(3)).to_be_empty()
    expect(areas.nth(4).get_by_role("paragraph")).to_contain_text("against greedy")
    expect_pictures(areas.nth(5), 1)
