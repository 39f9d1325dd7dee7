"""The viewer and `play --browser`, in a headless Chromium.

The page's clock stands still until a test moves it, so nothing here depends on real time.
"""

import contextlib
import re
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

import mancala_env as me
from mancala_cli.play import server
from mancala_cli.play.live_game import LiveGame
from mancala_cli.play.session import Session
from mancala_env.drawing import text
from mancala_env.records import review
from support import CHROMIUM, OFFLINE, random_game, read_lines

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="There is no chromium on PATH."),
]

PHONE = {"width": 340, "height": 700}
GESTURE_MS, POLL_MS, LONGEST_MOVE_MS = 400, 1000, 5000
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
SETTLE = """async (viewer, moves) => {
    const waits = '.hole[aria-disabled="false"], [data-part=review][aria-disabled="false"]';
    const [resume, { dataset }] = [viewer.querySelector("[data-part=resume]"), viewer];
    while (dataset.still !== "true" || dataset.turn < moves || !viewer.querySelector(waits)) {
        if (!resume.hidden && resume.textContent.startsWith("Start round")) resume.click();
        else await new Promise(changed => {
            const observer = new MutationObserver(() => changed(observer.disconnect()));
            observer.observe(viewer, { subtree: true, attributes: true });
        });
    }
}"""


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
def new_tab(browser):
    """Opens a tab with animation off. A test fails on any error, or a request to another host."""
    tabs, faults, own = [], [], ("file:", "http://127.0.0.1:")

    def open_tab():
        tabs.append(tab := browser.new_page(has_touch=True))
        tab.set_default_timeout(PATIENCE_MS)
        tab.clock.pause_at("2100-01-01")
        tab.add_init_script(
            'if (location.protocol !== "about:") localStorage["mancala-speed"] ??= "Infinity"'
        )
        tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
        tab.on("pageerror", lambda error: faults.append(str(error)))
        tab.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        return tab

    yield open_tab
    for tab in tabs:
        tab.close()
    # Some tests have a request refused or cut off.
    assert [fault for fault in faults if not re.search("status of 409|net::ERR_", fault)] == []


@pytest.fixture
def page(new_tab):
    return new_tab()


@pytest.fixture
def servers():
    """Closing this stops the test's servers."""
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(servers):
    """Starts a server. Returns its session and its address."""

    def begin(game, opponent="greedy", seat="first", port=0, start=None, played=()):
        session = Session(game, opponent, seat, None, 0)
        session.start, session.played = start or session.start, list(played)
        live = LiveGame(session)
        address = servers.enter_context(server.serving(live, server.listen(port)))
        threading.Thread(target=live.work, daemon=True).start()
        return session, address

    return begin


@pytest.fixture
def play(serve, page):
    """Starts a server, and opens its board. Returns the session."""

    def start(*args, **options):
        session, address = serve(*args, **options)
        page.goto(address)
        return session

    return start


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
    """Let a gesture end. Wait for `moves` to be shown, and for the person's turn or the end."""
    page.clock.run_for(GESTURE_MS)
    page.locator(".viewer").evaluate(SETTLE, moves)


def make_move(page, session):
    """Type the letter of the person's first legal move, and wait for their next turn."""
    position, moves = session.position, len(session.played)
    action = session.game.legal_actions(position)[0]
    page.keyboard.press(text.LETTERS[position.holes_of(session.seat)[action]])
    settle(page, moves + 1)


def commands(page):
    """A list that grows with each command, as soon as the page sends it."""
    page.evaluate(
        """() => {
            const send = fetch;
            window.sent = [];
            window.fetch = (path, how) => (how.method && sent.push(path), send(path, how));
        }"""
    )
    return lambda: page.evaluate("sent")


def lit(page):
    return page.locator(".hole[aria-disabled=false]")


def opinion_shown(page):
    """The exact value, the policy and the agent's value of each choice, in one list."""
    rows = part(page, "choices").locator("tbody tr").all_inner_texts()
    figures = (row.replace("\N{MINUS SIGN}", "-").split()[-3:] for row in rows)
    return [float(x[:-1]) / 100 if x.endswith("%") else float(x) for row in figures for x in row]


def opinion_of(agent, position):
    states = agent.game.to_states([position])
    policy, values = agent.policy(states)[0], agent.action_values(states)[0]
    rows = ((margin, policy[a], values[a]) for a, margin in me.solve(agent.game, position).items())
    return pytest.approx([float(figure) for row in rows for figure in row], abs=0.006)


def top_of(element):
    return element.bounding_box()["y"]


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
        ("bohnenspiel", {"holes_per_row": 4, "counters_per_hole": 3}, "first"),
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
        page.keyboard.press(text.LETTERS[position.holes_of(session.seat)[action]])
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

    button(page, "Undo").press("Space")
    expect(part(page, "status")).to_have_text("Move 1: you to move")
    assert (shown(page), session.played) == (board_of(wari, start), [])
    settle(page)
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
    button(page, "Undo").click()
    hole(page, 3).click()
    expect(page.locator(".move b")).to_have_text("d:3")
    may_answer.set()
    settle(page, 2)
    after = wari.play(wari.initial(), 3)
    assert session.record().moves == (3, wari.legal_actions(after)[0])


def test_space_after_a_button_erases_nothing_and_a_new_game_asks(page, play, wari):
    session, questions = play(wari), []
    page.on("dialog", lambda box: box.accept() if questions else box.dismiss())
    page.on("dialog", lambda box: questions.append(box.message))
    sent = commands(page)
    button(page, "New game, play first").click()
    page.keyboard.press("Space")
    settle(page)
    for press in (lambda undo: undo.click(), lambda undo: undo.press("Enter")):
        make_move(page, session)
        press(button(page, "Undo"))
        expect(page.locator(".move")).to_have_count(0)
        settle(page)
    make_move(page, session)
    page.keyboard.press("Space")
    assert sent() == ["new", "move", "undo", "move", "undo", "move"]

    button(page, "New game, play second").click()
    assert (len(sent()), len(session.played)) == (6, 2)
    button(page, "New game, play second").click()
    expect(page.locator(".move")).to_have_count(1)
    assert [question.startswith("This game is not finished") for question in questions] == [1, 1]


def test_one_gesture_gives_one_command(page, play, wari):
    """Against this opponent, hole c can be played five times running."""
    session = play(wari, me.as_agent(lambda _, mask: mask.argmax(), wari))
    settle(page)
    sent, box = commands(page), hole(page, 2).bounding_box()
    place = (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    page.touchscreen.tap(*place)
    expect(part(page, "status")).to_have_text("Move 3: you to move")
    page.touchscreen.tap(*place)
    settle(page, 2)
    # A slow double click.
    assert 2 in session.game.legal_actions(session.position)
    page.mouse.move(*place)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert sent() == ["move"]

    page.keyboard.down("c")
    settle(page, 4)
    assert 2 in session.game.legal_actions(session.position)
    page.keyboard.down("c")
    page.keyboard.up("c")
    button(page, "Undo").focus()
    page.keyboard.down("Enter")
    expect(page.locator(".move")).to_have_count(2)
    settle(page, 2)
    page.keyboard.down("Enter")
    assert sent() == ["move", "move", "undo"]


def test_a_tab_acts_on_no_game_that_it_has_not_shown(page, play, new_tab, wari):
    session, other = play(wari), new_tab()
    settle(page)
    make_move(page, session)
    other.on("dialog", lambda box: box.accept())
    other.goto(page.url)
    for name in ("Undo", "New game, play first"):
        settle(other, len(session.played))
        make_move(page, session)
        moves = session.record().moves
        button(other, name).click()
        expect(other.locator(".move")).to_have_count(len(moves))
        expect(part(other, "trouble")).to_contain_text("moved on")
        assert (session.record().moves, shown(other)) == (moves, shown(page))

    make_move(page, session)
    other.clock.run_for(POLL_MS)
    expect(other.locator(".move")).to_have_count(len(session.played))
    expect(button(other, "Undo")).to_be_disabled()


def test_the_board_recovers_from_a_failed_request_and_a_restart(page, play, serve, servers, wari):
    session = play(wari)
    settle(page)
    page.route("**/move", lambda route: route.abort(), times=1)
    hole(page, 0).click()
    expect(part(page, "trouble")).to_contain_text("does not answer")
    page.clock.run_for(3 * POLL_MS)
    expect(part(page, "trouble")).to_contain_text("The server missed that")
    settle(page)
    make_move(page, session)
    expect(part(page, "trouble")).to_be_empty()

    servers.close()
    button(page, "Undo").click()
    expect(part(page, "trouble")).to_contain_text("does not answer")
    kalah = me.load_game("kalah", counters_per_hole=2)
    session, _ = serve(kalah, port=int(page.url.strip("/").rpartition(":")[2]))
    page.clock.run_for(POLL_MS)
    expect(page).to_have_title("Kalah")
    settle(page)
    make_move(page, session)
    assert shown(page) == board_of(kalah, session.position)


def test_looking_back_says_so_and_offers_the_way_back(page, play, wari):
    session = play(wari)
    settle(page)
    make_move(page, session)
    page.keyboard.press("Home")
    expect(part(page, "status")).to_have_text("Looking back at move 1: a:0 by you")
    expect(page.locator(".score.moving").or_(lit(page))).to_have_count(0)
    button(page, "Back to the game").click()
    expect(part(page, "status")).to_have_text("Move 3: you to move")
    expect(part(page, "resume")).to_be_hidden()
    legal = wari.legal_actions(session.position)
    expect(lit(page).locator("i")).to_have_text([text.LETTERS[action] for action in legal])
    looks = page.locator(".hole .pit").evaluate_all(
        "pits => pits.map(pit => getComputedStyle(pit).backgroundImage !== 'none')"
    )
    assert looks == [number in legal for number in range(12)]
    expect(page.get_by_text("c:2 is hole c")).to_be_visible()


def test_replaying_a_live_game_says_so_and_turning_the_board_stops_nothing(page, play, wari):
    session = play(wari)
    settle(page)
    part(page, "speed").select_option("1")
    hole(page, 0).click()
    expect(page.locator(".move")).to_have_count(1)
    expect(part(page, "working")).to_be_empty()
    button(page, "Turn the board").click()
    page.clock.run_for(GESTURE_MS)
    expect(button(page, "Undo")).to_be_disabled()
    page.clock.run_for(3 * LONGEST_MOVE_MS)
    expect(part(page, "status")).to_have_text("Move 3: you to move")
    expect(button(page, "Undo")).to_be_enabled()

    page.keyboard.press("Space")
    page.clock.run_for(500)
    expect(part(page, "status")).to_have_text("Looking back at move 1: a:0 by you")
    button(page, "Back to the game").click()
    assert shown(page) == board_of(wari, session.position)
    expect(lit(page).first).to_be_visible()


def test_a_request_that_hangs_is_announced_and_then_given_up(page, play, wari):
    session = play(wari)
    settle(page)
    page.route("**/move", lambda _: None, times=1)
    with page.expect_request("**/move"):
        hole(page, 0).click()
    page.clock.run_for(POLL_MS)
    expect(part(page, "working")).to_have_text("Waiting for the server")
    page.clock.run_for(10_000)
    expect(part(page, "trouble")).to_contain_text("The server")
    settle(page)
    make_move(page, session)
    assert len(session.played) == 2


def test_a_phone_on_its_side_shows_the_board_and_a_tap_leaves_no_preview(page, play):
    page.set_viewport_size({"width": 667, "height": 340})
    play(me.load_game("kalah", empty_capture=True, holes_per_row=5))
    settle(page)
    expect(part(page, "options")).to_have_text("holes_per_row=5, empty_capture=true")
    expect(page.locator(".stage")).to_be_in_viewport(ratio=1)
    hole(page, 1).tap()  # It ends in the store, so the person moves again.
    settle(page, 1)
    hole(page, 0).tap()
    settle(page, 3)
    hole(page, int(lit(page).first.get_attribute("data-hole"))).evaluate("hole => hole.focus()")
    expect(part(page, "preview")).to_have_text("Choose a lit hole")


def test_a_report_tells_twins_apart_and_keeps_its_verdicts_on_a_phone(page, show, lam, tmp_path):
    twins = [me.make_agent(name, lam) for name in ("greedy", "random")]
    for twin in twins:
        twin.name = "runs/" + "a-very-long-name-" * 4
    me.write_report(grades := [me.grade(twin, limit=3) for twin in twins], tmp_path / "out.html")
    page.set_viewport_size(PHONE)
    show((tmp_path / "out.html").read_text(encoding="utf-8"))
    expect(page.locator(".ladder .graded", has_text=re.compile("#[12]$"))).to_have_count(2)
    verdict = page.get_by_role("cell", name="tie", exact=True).bounding_box()
    assert verdict["x"] + verdict["width"] <= PHONE["width"] - 9  # The page's margin
    expect(part(page, "choices")).to_contain_text("It gives no values")

    losses = (loss for grade in grades for loss in grade.losses if loss.position.player == 1)
    show(next(losses).record.to_html())
    expect(part(page, "nearScore")).to_contain_text("a-very-long-name")
    other = part(page, "players").get_by_text("perfect")
    assert other.evaluate("name => name.scrollWidth <= name.clientWidth")


def test_play_stops_at_a_rounds_result_while_the_opponent_goes_on(page, play):
    game = me.load_game("lam_waladach", max_rounds=2)
    traces = record_of(game, seed=11).traces()
    script, may_go_on = {trace.before: trace.action for trace in traces}, threading.Event()

    class Scripted:
        def choose(self, states, rng):
            (position,) = game.to_positions(states)
            return [script[position]] if position.round == 1 or may_go_on.wait() else None

    own = [trace for trace in traces if (trace.before.round, trace.before.player) == (1, 1)][-1]
    play(game, Scripted(), "second", played=traces[: traces.index(own)])
    hole(page, own.before.holes_of(1)[own.action]).click()
    expect(button(page, "Start round 2")).to_be_visible()
    may_go_on.set()
    expect(part(page, "working")).to_be_empty()
    page.clock.run_for(3000)
    expect(part(page, "status")).to_have_text("Round 1 is over: won by Scripted, 28-20")
    expect(part(page, "story")).to_contain_text("g to Scripted. The next round has 7 for Scripted")
    expect(page.locator(".hole.marked i")).to_have_text(["g"])
    expect(lit(page)).to_have_count(0)
    for name in ("Hint", "Undo", "New game, play first"):
        expect(button(page, name)).to_be_disabled()
    page.reload()
    expect(part(page, "status")).to_contain_text("Round 1 is over")
    expect(page.locator(".move.forced").first).to_contain_text(
        "the opening of round 1, captures 16Extra move for Scripted"
    )

    part(page, "speed").select_option("1")
    button(page, "Start round 2").click()
    expect(part(page, "status")).to_have_text("Round 2 begins")
    page.clock.run_for(1300)
    expect(part(page, "status")).to_have_text("The opening, played for you")
    expect(page.locator(".score.moving")).to_contain_text("you")


@pytest.mark.parametrize("laps", [range(9, 14), range(1000, 1001)], ids=["long", "endless"])
def test_a_move_takes_five_seconds_at_most_at_the_remembered_speed(page, show, wari, laps):
    lines = (line for line in read_lines("moves.jsonl") if line["game"] == wari.name)
    traces = (wari.trace(me.Position(**line["before"]), line["action"]) for line in lines)
    trace = next(trace for trace in traces if len(trace.laps) in laps)
    show(me.GameRecord(wari, trace.before, (trace.action,)).to_html())
    part(page, "speed").select_option("2")
    page.reload()
    page.keyboard.press("Space")
    page.clock.run_for(LONGEST_MOVE_MS // 2 - 300)
    expect(button(page, "Pause")).to_be_visible()
    page.clock.run_for(310)
    expect(button(page, "Play")).to_be_visible()
    assert shown(page) == board_of(wari, trace.after)


def test_a_users_game_shows_what_it_forbids_and_skips_the_emptied_hole(page, play, oware):
    start = me.Position((1, 0, 9, 1, 0, 0, 0, 0), (6, 7), 0)
    session = play(oware, start=start)
    expect(lit(page).locator("i")).to_have_text(["c", "d"])
    expect(page.locator(".barred i")).to_have_text(["a"])
    hole(page, 0).click(force=True)
    expect(part(page, "preview")).to_contain_text("do not allow")
    assert session.played == []

    part(page, "speed").select_option("1")
    hole(page, 2).click()
    expect(part(page, "status")).to_have_text("Move 1: c:2 by you")
    page.clock.run_for(380 + 8 * 190 + 50)
    assert shown(page)["holes"] == [2, 1, 0, 3, 1, 1, 1, 1]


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
    show(record.to_html())
    part(page, "speed").select_option("1")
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
    expect(part(page, "players").locator("bdi")).to_have_text([NAME, "other"])
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    position = record.positions()[2]
    margins = me.solve(wari, position)
    assert opinion_shown(page) == opinion_of(agent, position)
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


def test_a_match_is_reviewed_round_by_round_on_a_phone(page, show):
    game = me.load_game("lam_waladach", max_rounds=2)
    record = record_of(game, seed=11, players=("twin", "twin"))
    page.set_viewport_size(PHONE)
    show(record.to_html(me.make_agent("pretrained", game, simulations=0)))
    expect(part(page, "players").locator("bdi")).to_have_text(["twin #1", "twin #2"])
    expect(part(page, "story")).to_contain_text(
        "opening involves no choice, and was played for twin #1"
    )
    expect(part(page, "banner")).to_contain_text("decided the match")
    expect(page.get_by_text("This is about the whole match")).to_be_visible()

    part(page, "rounds").select_option("Round 2")
    assert shown(page) == board_of(game, next(p for p in record.positions() if p.round == 2))
    expect(part(page, "story")).to_contain_text("played for twin #2")
    expect(part(page, "choices")).to_contain_text("in round 2 alone, not the match")
    page.locator(".stage").evaluate("stage => stage.scrollIntoView()")
    for seen in (part(page, "board"), button(page, "Next move"), page.locator(".choices table")):
        expect(seen).to_be_in_viewport(ratio=1)

    line = page.locator(".move[aria-current] + .move + .move")
    turn = line.get_attribute("data-turn")
    line.dblclick()
    expect(page.locator(".move[aria-current]")).to_have_attribute("data-turn", turn)
    expect(part(page, "board")).to_be_in_viewport(ratio=1)
    assert fits(page)


def test_a_record_opens_from_the_persons_seat_and_says_what_it_lacks(page, show, monkeypatch):
    game = me.load_game("kalah", counters_per_hole=2)
    positions, actions = random_game(game, 0)
    monkeypatch.setattr(review, "QUICK_NODES", 1)
    show(me.GameRecord(game, positions[2], actions[2:], ("greedy", "person")).to_html())
    assert top_of(hole(page, 6)) > top_of(hole(page, 0))
    button(page, "Turn the board").click()
    assert top_of(hole(page, 6)) < top_of(hole(page, 0))
    expect(part(page, "story")).to_contain_text("partway through a game")
    expect(part(page, "choices")).to_contain_text("too slow to solve")
    expect(part(page, "choices")).not_to_contain_text("?")
    part(page, "choices").get_by_role("button", name="They begin at move").click()
    expect(part(page, "choices")).to_contain_text("Exact")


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
    for viewer in viewers:
        has_keys = viewer.get_by_text("The keys work here").is_visible()
        assert has_keys == (viewer == viewers[1]) != viewer.get_by_text("Click here").is_visible()
    button(viewers[2], "End").click()
    for viewer, record, turn in zip(viewers, records, (0, 1, -1), strict=True):
        assert viewer.evaluate(READ_BOARD) == board_of(record.game, record.positions()[turn])
        expect(viewer.locator(".hole b").first).to_be_visible()


def test_a_report_opens_each_lost_opening_at_the_move_that_lost_it(page, show, lam, tmp_path):
    learned = me.make_agent("pretrained:simulations=0,epsilon=0.5", lam)
    illegal = me.as_agent(lambda observation, mask: 99, lam, name=NAME)
    grades = [me.grade(agent, lam, limit=8) for agent in (learned, illegal)]
    due = opinion_of(learned, grades[0].losses[0].position)
    learned.network = None  # What it thought must outlive it.
    me.write_report(grades, tmp_path / "report.html")
    page.set_viewport_size(PHONE)
    show((tmp_path / "report.html").read_text(encoding="utf-8"))
    losses = grades[0].losses + grades[1].losses
    expect(part(page, "games").locator("option")).to_have_count(len(losses))
    assert opinion_shown(page) == due
    for index in (0, 1, len(losses) - 1):
        part(page, "games").select_option(index=index)
        loss = losses[index]
        assert shown(page) == board_of(lam, loss.position)
        number = len(loss.record.moves) + loss.record.forfeit
        expect(part(page, "summary")).to_contain_text(
            f"Move {number} decided position {loss.opening}"
        )
    expect(part(page, "summary")).to_contain_text(f"{NAME} forfeited it.")
    legal = [text.name_move(loss.position, action) for action in lam.legal_actions(loss.position)]
    expect(part(page, "story")).to_contain_text(
        f"The move tried was action 99. The legal moves were {', '.join(legal)}."
    )
    expect(part(page, "choices").locator("td b")).to_have_text(legal)
    assert fits(page)

    page.goto("about:blank")
    page.go_back()
    picked = losses[part(page, "games").evaluate("picker => picker.selectedIndex")]
    assert shown(page) == board_of(lam, picked.position)
