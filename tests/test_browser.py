"""The viewer and `play --browser`, in a headless Chromium."""

import contextlib
import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

import mancala_env as me
from mancala_cli import server
from mancala_cli.live_game import LiveGame
from mancala_cli.session import Session
from mancala_env.evaluation.grade import grade_on
from mancala_env.records import review
from mancala_env.render import text
from support import random_game

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="There is no chromium on PATH.")

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
PHONE = {"width": 340, "height": 700}
# Long enough for the first move of a game to be compiled.
PATIENCE_MS = 120_000
NAME = "</script><img src=x onerror=alert(1)>'\"&amp;"

# The counts as a person reads them, the counters drawn, and the holes that are round.
READ_BOARD = """viewer => {
    const all = (selector, read) => [...viewer.querySelectorAll(selector)].map(read);
    const score = player => Number(viewer.querySelector(`[data-score="${player}"] b`).textContent);
    return {
        holes: all(".hole b", count => Number(count.textContent)),
        drawn: all(".hole, .store", hole => hole.querySelectorAll("circle").length),
        captured: [score(0), score(1)],
        round: all(".hole .pit", pit => getComputedStyle(pit).borderRadius === "50%"),
    };
}"""
READ_ALL_BOARDS = f"""(viewer, label) => {{
    const [read, next] = [{READ_BOARD}, viewer.querySelector(`[aria-label="${{label}}"]`)];
    const boards = [read(viewer)];
    while (next.ariaDisabled === "false") {{
        next.click();
        boards.push(read(viewer));
    }}
    return boards;
}}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        expect.set_options(timeout=PATIENCE_MS)
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture(autouse=True)
def few_tables(monkeypatch):
    """The solver gives up on boards of other widths, whose code and tables take long to build."""

    def solve(game, position, **limit):
        if game.holes_per_row != 6:
            raise me.SolverLimitError
        return me.solve(game, position, **limit)

    monkeypatch.setattr(review, "solve", solve)


@pytest.fixture
def page(browser):
    """A tab. Its test fails on any error in the console, or any request to another host."""
    tab, faults = browser.new_page(), []
    tab.set_default_timeout(PATIENCE_MS)
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on("pageerror", faults.append)
    own = ("file:", "http://127.0.0.1:")
    tab.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    yield tab
    tab.close()
    assert faults == []


@pytest.fixture
def play(page):
    """Starts a server, and opens its board with animation off. Returns the session."""
    with contextlib.ExitStack() as stack:

        def start(game, opponent="greedy", seat="first"):
            session = Session(game, opponent, seat, None, 0)
            live = LiveGame(session)
            address = stack.enter_context(server.serving(live, server.listen(0)))
            stack.callback(page.goto, "about:blank")
            threading.Thread(target=live.work, daemon=True).start()
            page.goto(address)
            skip_animation(page)
            return session

        yield start


@pytest.fixture
def show(page, tmp_path):
    """Opens some HTML as a file."""

    def open_file(html):
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        page.goto((tmp_path / "page.html").as_uri())

    return open_file


def part(page, name):
    return page.locator(f"[data-part={name}]")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def hole(page, number):
    return page.locator(f"[data-hole='{number}']")


def skip_animation(page):
    part(page, "speed").select_option("Instant")


def board_of(game, position):
    stores = position.captured if game.has_stores else ()
    return {
        "holes": list(position.holes),
        "drawn": [*position.holes, *stores],
        "captured": list(position.captured),
        "round": [number in position.holes_of(0) for number in range(len(position.holes))],
    }


def shown(page):
    return page.locator(".viewer").evaluate(READ_BOARD)


def settle(page, moves=0):
    """Wait until at least `moves` are shown, and the person is to move or the game is over."""
    page.locator(".viewer").evaluate(
        """async (viewer, moves) => {
            const waits = '.hole[aria-disabled="false"], [data-part=review][aria-disabled="false"]';
            const { dataset } = viewer;
            while (dataset.still !== "true" || dataset.turn < moves || !viewer.querySelector(waits))
                await new Promise(resolve => setTimeout(resolve, 5));
        }""",
        moves,
    )


def record_of(game, seed=0, **fields):
    positions, actions = random_game(game, seed)
    return me.GameRecord(game, positions[0], tuple(actions), **fields)


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize(
    ("name", "options", "seat"),
    [
        ("french_wari", {}, "first"),
        ("lam_waladach", {"max_rounds": 2}, "second"),
        ("kalah", {"counters_per_hole": 2}, "first"),
        ("french_wari", {"holes_per_row": 3, "counters_per_hole": 2}, "second"),
    ],
)
def test_a_whole_game_is_played_saved_and_reviewed(page, play, tmp_path, name, options, seat):
    game = me.load_game(name, **options)
    session, person = play(game, seat=seat), me.make_agent("greedy", game, seed=7)
    settle(page)
    while not session.over:
        position, moves = session.position, len(session.played)
        assert shown(page) == board_of(game, position)
        action = person.act(position)
        hole(page, position.holes_of(session.seat)[action]).click()
        settle(page, moves + 1)
        assert session.played[moves].action == action
    expect(part(page, "status")).to_contain_text("Game over")

    with page.expect_download() as download:
        page.get_by_role("link", name="Save").click()
    download.value.save_as(tmp_path / "saved.json")
    record = me.load_record(tmp_path / "saved.json")
    assert record == session.record()

    button(page, "Review").click()
    expect(part(page, "graph")).to_be_visible()
    page.keyboard.press("Home")
    boards = page.locator(".viewer").evaluate(READ_ALL_BOARDS, "Next move")
    assert boards == [board_of(game, position) for position in record.positions()]


def test_preview_hint_reload_undo_and_new_game_by_keyboard(page, play, wari):
    session, start = play(wari), wari.initial()
    settle(page)
    hole(page, 1).hover()
    landing = wari.trace(start, 1).laps[-1].landing
    expect(hole(page, landing)).to_contain_text("ends")
    expect(part(page, "preview")).to_contain_text(f"ends in {text.LETTERS[landing]}")

    button(page, "Hint").press("Enter")
    expect(page.locator(".chip.best")).to_have_text("★+6")
    expect(hole(page, 2)).to_have_accessible_name("Hole c, of you: 4, worth +6, best")
    page.keyboard.press("c")
    settle(page, 2)
    page.reload()
    settle(page, 2)
    assert session.played[0].action == 2
    assert shown(page) == board_of(wari, session.position)

    skip_animation(page)
    button(page, "Undo").press("Space")
    expect(part(page, "status")).to_have_text("Move 1: you to move")
    assert (shown(page), session.played) == (board_of(wari, start), [])
    page.locator("summary").press("Enter")
    expect(part(page, "rules")).to_contain_text("facing hole", use_inner_text=True)

    button(page, "New game, play second").press("Enter")
    settle(page, 1)
    hole(page, session.position.holes_of(1)[wari.legal_actions(session.position)[0]]).press("Enter")
    settle(page, 3)
    assert (session.seat, shown(page)) == (1, board_of(wari, session.position))


def test_the_page_works_while_the_opponent_thinks(page, play, wari):
    may_answer = threading.Event()
    session = play(
        wari, me.as_agent(lambda _, mask: may_answer.wait() and mask.argmax(), wari, name=NAME)
    )
    hole(page, 0).click()
    expect(part(page, "working")).to_have_text("Thinking")
    expect(page.locator("[data-score='1']")).to_contain_text(NAME)
    page.reload()
    expect(part(page, "working")).to_have_text("Thinking")
    skip_animation(page)
    button(page, "Undo").click()
    hole(page, 3).click()
    expect(page.locator(".move b")).to_have_text("d:3")
    may_answer.set()
    settle(page, 2)
    after = wari.play(wari.initial(), 3)
    assert session.record().moves == (3, wari.legal_actions(after)[0])


def test_the_largest_board_fits_a_phone_and_says_what_is_not_solved(page, play, show):
    game = me.load_game("kalah", holes_per_row=7, counters_per_hole=6)
    page.set_viewport_size(PHONE)
    play(game)
    button(page, "Hint").click()
    expect(part(page, "story")).to_contain_text("Too slow to solve")
    assert fits(page)
    show(record_of(game, players=("W" * 300, NAME)).to_html())
    expect(part(page, "choices")).to_contain_text("too slow to solve")
    assert fits(page)


@pytest.mark.parametrize(
    "game",
    [
        me.load_game("lam_waladach", max_rounds=2),
        me.load_game("kalah", counters_per_hole=2),
    ],
    ids=repr,
)
def test_a_replay_shows_every_lap_and_event(page, show, game):
    record = record_of(game, seed=11)
    show(record.to_html())
    skip_animation(page)
    boards = iter(page.locator(".viewer").evaluate(READ_ALL_BOARDS, "Next lap"))
    assert next(boards) == board_of(game, record.start)
    for trace in record.traces():
        for lap in trace.laps:
            board = next(boards)
            assert board["holes"] == list(lap.holes)
        if trace.round_counts and any(trace.swept):
            board = next(boards)
            assert (any(board["holes"]), tuple(board["captured"])) == (False, trace.round_counts)
        for _ in range(len(trace.opening) + (trace.after.round > trace.before.round)):
            board = next(boards)
        assert board == board_of(game, trace.after)
    expect(part(page, "moves")).to_contain_text("Extra move")


def test_sowing_is_animated_counter_by_counter(page, show, wari):
    record = me.GameRecord(wari, wari.initial(), (2,))
    page.clock.install()
    show(record.to_html())
    page.clock.pause_at(page.evaluate("Date.now() / 1000") + 3600)
    page.keyboard.press("Space")
    assert shown(page)["holes"][2:7] == [0, 4, 4, 4, 4]
    page.clock.run_for(800)
    assert shown(page)["holes"][2:7] == [0, 5, 5, 4, 4]
    button(page, "Pause").click()
    page.clock.run_for(5000)
    assert shown(page) == board_of(wari, record.start)

    part(page, "speed").select_option("4")
    button(page, "Play").click()
    page.clock.run_for(200)
    assert shown(page)["holes"][2:7] == [0, 5, 5, 4, 4]
    page.clock.run_for(20_000)
    assert shown(page) == board_of(wari, record.positions()[1])


def test_values_mistakes_and_an_agents_opinion(page, show, wari):
    record = me.GameRecord(wari, wari.initial(), (0, 0, 0), (NAME, "other"))
    agent = me.make_agent("pretrained", wari, simulations=0)
    show(record.to_html(agent))
    expect(part(page, "players")).to_have_text(f"{NAME} against other")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    position = record.positions()[2]
    margins, states = me.solve(wari, position), wari.to_states([position])
    rows = part(page, "choices").locator("tbody tr").all_inner_texts()
    for row, (action, margin) in zip(rows, margins.items(), strict=True):
        exact, policy, value = row.replace("\N{MINUS SIGN}", "-").split()[-3:]
        assert int(exact) == margin
        assert int(policy[:-1]) == pytest.approx(100 * agent.policy(states)[0, action], abs=0.6)
        assert float(value) == pytest.approx(agent.action_values(states)[0, action], abs=0.006)
    chips = page.locator(".chip:not(:empty)").all_inner_texts()
    assert [int(chip.strip("★").replace("\N{MINUS SIGN}", "-")) for chip in chips] == [
        *margins.values()
    ]

    page.keyboard.press("Home")
    page.locator(".mistake[data-turn='2']").click()
    assert shown(page) == board_of(wari, position)
    expect(part(page, "story")).to_contain_text("Mistake, cost")
    page.keyboard.press("End")
    button(page, "Go there").click()
    number = part(page, "summary").inner_text().split()[1]
    expect(part(page, "status")).to_contain_text(f"Move {number}:")


def test_viewers_share_a_notebook(page, show, wari, lam):
    records = [record_of(wari), record_of(lam), record_of(wari)]
    show("<!doctype html><meta charset=utf-8><style>b { display: none }</style><body>")
    for record in records:
        page.evaluate(
            "html => document.body.append(document.createRange().createContextualFragment(html))",
            record._repr_html_(),
        )
    viewers = page.locator(".viewer").all()
    viewers[1].locator(".caption").click()
    page.keyboard.press("ArrowRight")
    button(viewers[2], "End").click()
    for viewer, record, turn in zip(viewers, records, (0, 1, -1), strict=True):
        assert viewer.evaluate(READ_BOARD) == board_of(record.game, record.positions()[turn])
        expect(viewer.locator(".hole b").first).to_be_visible()


def test_a_report_opens_each_lost_opening_at_the_move_that_lost_it(page, show, lam, tmp_path):
    book = me.load_openings(lam).first(8)
    illegal = me.as_agent(lambda observation, mask: 99, lam, name=NAME)
    grades = [grade_on(book, agent) for agent in ("random", illegal)]
    me.write_report(grades, tmp_path / "report.html")
    page.set_viewport_size(PHONE)
    show((tmp_path / "report.html").read_text(encoding="utf-8"))
    losses = grades[0].losses + grades[1].losses
    expect(part(page, "games").locator("option")).to_have_count(len(losses))
    for index in (0, 1, len(losses) - 1):
        part(page, "games").select_option(index=index)
        loss = losses[index]
        assert shown(page) == board_of(lam, loss.position)
        number = len(loss.record.moves) + loss.record.forfeit
        expect(part(page, "summary")).to_contain_text(
            f"Move {number} decided opening {loss.opening}"
        )
    expect(part(page, "summary")).to_contain_text(f"{NAME} forfeited it. It chose action 99.")
    assert fits(page)
