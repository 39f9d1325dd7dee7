"""The server behind `play --browser`, without a browser."""

import contextlib
import http.client
import json
import signal
import threading

import pytest

import mancala_env as me
from mancala_cli.play import server
from mancala_cli.play.live_game import LiveGame
from mancala_cli.play.session import Session


class Client:
    def __init__(self, port):
        self.port = port

    def ask(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection(server.HOST, self.port)
        with contextlib.closing(connection):
            connection.request(method, path, body, {"Content-Type": "application/json"} | headers)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def settled(self):
        state = json.loads(self.ask("GET", "/state")[1])
        while state["task"]:
            status, news = self.ask("GET", f"/state?after={state['version']}")
            state = state if status == 204 else json.loads(news)
        return state

    def send(self, name, argument=None, version=None, **headers):
        body = {"version": version or self.settled()["version"], "argument": argument}
        return self.ask("POST", f"/{name}", json.dumps(body), **headers)


@pytest.fixture
def serve(wari):
    """Starts a server for French Wari. Returns its session and a client."""
    with contextlib.ExitStack() as stack:

        def start(opponent="greedy", save=None):
            session, listener = Session(wari, opponent, "first", save, 0), server.listen(0)
            live = LiveGame(session)
            stack.enter_context(server.serving(live, listener))
            threading.Thread(target=live.work, daemon=True).start()
            return session, Client(listener.getsockname()[1])

        yield start


def test_only_the_boards_own_page_is_answered(serve):
    session, client = serve()
    own = f"localhost:{client.port}"
    for headers in (
        {"Host": f"other.test:{client.port}"},
        {"Host": "127.0.0.1:1"},
        {"Origin": "http://other.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        assert client.ask("GET", "/record", **headers)[0] == 403
        assert client.send("move", 0, **headers)[0] == 403
    assert session.played == []
    assert client.send("move", 0, Host=own, Origin=f"http://{own}")[0] == 200
    assert session.played[0].action == 0


def test_it_listens_on_this_machine_alone_and_names_a_busy_port():
    with server.listen(0) as listener:
        host, port = listener.getsockname()
        assert host == "127.0.0.1"
        with pytest.raises(me.InvalidArgumentError, match=f"port {port}: another program"):
            server.listen(port)


def test_bad_requests_change_nothing(serve):
    session, client = serve()
    version = client.settled()["version"]
    for name, argument in [
        ("move", 6),
        ("move", "0"),
        ("move", [0]),
        ("move", True),
        ("move", None),
        ("move", json.loads("[" * 480 + "]" * 480)),
        ("new", "third"),
        ("undo", None),
        ("review", None),
    ]:
        status, answer = client.send(name, argument)
        assert (status, bool(json.loads(answer)["trouble"])) == (409, True), (name, argument)
    for body in ("{", "[0]", "", "[" * 1000, '{"argument":' + "[" * 1000):
        assert client.ask("POST", "/move", body)[0] == 400
    assert client.ask("GET", "/viewer.js")[0] == 404
    assert (client.settled()["version"], session.played) == (version, [])


def test_a_command_from_an_outdated_tab_is_refused(serve):
    session, client = serve()
    version = client.settled()["version"]
    client.send("move", 2)
    action = client.settled()["game"]["turns"][-1]["choices"][0]["action"]
    of_another_server = serve()[1].settled()["version"]
    for name, argument in [("move", action), ("undo", None), ("new", "first")]:
        for outdated in (version, of_another_server, "1", [1]):
            status, answer = client.send(name, argument, outdated)
            assert (status, len(session.played)) == (409, 2)
            assert "moved on" in answer


def test_the_opponents_reply_does_not_outdate_an_undo(serve):
    session, client = serve()
    client.send("move", 2)
    version = client.settled()["commandedAt"]
    assert len(session.played) == 2
    assert (client.send("undo", version=version)[0], session.played) == (200, [])


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="Only a signal can stop a search.")
def test_an_undo_stops_the_search_for_a_reply(wari):
    endless, searching = me.make_agent("alphabeta:depth=32", wari), threading.Event()

    class Opponent:
        def choose(self, states, rng):
            if searching.is_set():
                return me.make_agent("greedy", wari).choose(states, rng)
            searching.set()
            return endless.choose(states, rng)

    def change_of_mind():
        client.send("move", 0)
        searching.wait()
        client.send("undo", version=live.state()["version"])
        client.send("move", 2)
        client.settled()
        live.close()

    session, listener = Session(wari, Opponent(), "first", None, 0), server.listen(0)
    live, client = LiveGame(session), Client(listener.getsockname()[1])
    handler = signal.getsignal(signal.SIGALRM)
    with server.serving(live, listener):
        threading.Thread(target=change_of_mind, daemon=True).start()
        live.work()
    assert (session.played[0].action, len(session.played)) == (2, 2)
    assert signal.getsignal(signal.SIGALRM) == handler


def test_a_new_game_gets_a_file_of_its_own(serve, tmp_path):
    (tmp_path / "g-2.json").write_text("mine")
    _, client = serve(save=tmp_path / "g.json")
    for name, argument in [("new", "first"), ("move", 2), ("new", "second")]:
        client.send(name, argument)
    client.settled()
    first, second = (me.load_record(tmp_path / name) for name in ("g.json", "g-3.json"))
    assert (first.players, first.moves[0]) == (("person", "greedy"), 2)
    assert (second.players, len(second.moves)) == (("greedy", "person"), 1)
    assert (tmp_path / "g-2.json").read_text() == "mine"


def test_an_illegal_reply_forfeits_and_can_be_undone(serve, wari):
    session, client = serve(me.as_agent(lambda observation, mask: 99, wari))
    client.send("move", 0)
    last = client.settled()["game"]["turns"][-1]
    assert ("forfeited" in last["status"], "action 99" in last["forfeit"]) == (True, True)
    assert json.loads(client.ask("GET", "/record")[1])["forfeit"] is True
    client.send("undo")
    assert (client.settled()["yourTurn"], session.record().forfeit) == (True, False)


def test_the_game_outlives_an_opponent_that_fails(serve, wari):
    _, client = serve(me.as_agent(lambda observation, mask: 1 // 0, wari))
    client.send("move", 0)
    assert "ZeroDivisionError" in client.settled()["trouble"]
    client.send("undo")
    state = client.settled()
    assert (state["yourTurn"], state["trouble"]) == (True, None)
