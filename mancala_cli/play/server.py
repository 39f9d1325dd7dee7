"""`mancala play --browser`: the viewer, served to this machine alone."""

import contextlib
import errno
import logging
import os
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterator

import flask
import waitress

import mancala_env as me
from mancala_cli.output import note, say
from mancala_cli.play.live_game import LiveGame
from mancala_cli.play.session import Session
from mancala_env.records.record import record_text
from mancala_env.render import page
from mancala_env.support.checks import whole_number

HOST = "127.0.0.1"

_PATIENCE = 0.5
_MAX_REQUEST_BYTES = 1024


def play_in_browser(session: Session, port: int) -> None:
    """Serve `session` until Ctrl-C. Slow work is done in this thread, where Ctrl-C stops it."""
    live = LiveGame(session)
    with contextlib.suppress(KeyboardInterrupt), serving(live, listen(port)) as address:
        session.save()
        say(f"Play at {address} and stop with Ctrl-C.")
        if sys.stdout.isatty():
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        live.work()
    if session.file:
        note(f"Saved {session.file}")


def listen(port: int) -> socket.socket:
    """A socket on `port` of this machine. Port 0 is any free one."""
    try:
        return socket.create_server((HOST, whole_number("port", port, 0, 65535)))
    except OSError as error:
        busy = error.errno == errno.EADDRINUSE
        cause = "another program is using it" if busy else os.strerror(error.errno or 0).lower()
        raise me.InvalidArgumentError(
            f"Cannot listen on port {port}: {cause}. Name another, or leave --port out."
        ) from None


@contextlib.contextmanager
def serving(live: LiveGame, listener: socket.socket) -> Iterator[str]:
    """Answer requests in other threads. Gives the page's address."""
    port = listener.getsockname()[1]
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    channels: dict[int, object] = {}
    server = waitress.create_server(
        _application(live, port),
        channels,
        sockets=[listener],
        max_request_body_size=_MAX_REQUEST_BYTES,
    )
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        yield f"http://{HOST}:{port}/"
    finally:
        live.close()
        server.task_dispatcher.shutdown(timeout=2 * _PATIENCE)
        # The server's own thread must close the sockets that it is watching.
        server.trigger.pull_trigger(lambda: server.asyncore.close_all(channels))
        thread.join(_PATIENCE)


def _application(live: LiveGame, port: int) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    hosts = [f"{name}:{port}".removesuffix(":80") for name in (HOST, "localhost")]

    @app.before_request
    def refuse_other_sites() -> None:
        # Any web page can send requests here, under its own origin or a name that it points at us.
        host, origin = flask.request.headers.get("Host"), flask.request.headers.get("Origin")
        if host not in hosts or origin not in (None, f"http://{host}"):
            flask.abort(403, f"This board answers only its own page, at http://{hosts[0]}/.")

    @app.after_request
    def keep_private(response: flask.Response) -> flask.Response:
        response.headers["Cache-Control"] = "no-store"
        response.headers["Content-Security-Policy"] = "frame-ancestors 'none'"
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response

    @app.get("/")
    def board() -> str:
        element = page.viewer({"live": True}, "alone")
        return page.document(live.record().game.title, element, served=True)

    @app.get("/state")
    def state() -> flask.Response:
        news = live.has_news(flask.request.args.get("after", type=int), _PATIENCE)
        return flask.jsonify(live.state()) if news else flask.Response(status=204)

    @app.get("/record")
    def record() -> flask.Response:
        played = live.record()
        saving = {"Content-Disposition": f'attachment; filename="{played.game.name}.json"'}
        return flask.Response(
            record_text(played.to_dict()), mimetype="application/json", headers=saving
        )

    @app.post("/<any(move, undo, new, hint, review):name>")
    def command(name: str) -> tuple[flask.Response, int]:
        body = None
        with contextlib.suppress(RecursionError):
            body = flask.request.get_json()
        if not isinstance(body, dict):
            flask.abort(400, "The body must be a JSON object.")
        try:
            live.command(name, body.get("version"), body.get("argument"))
        except me.MancalaError as error:
            return flask.jsonify(live.state() | {"trouble": str(error)}), 409
        return flask.jsonify(live.state()), 200

    return app
