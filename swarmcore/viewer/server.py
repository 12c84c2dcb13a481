"""The local server: the page's files and one WebSocket, behind a token, on loopback alone."""

import asyncio
import contextlib
import json
import logging
import re
import secrets
import socket
import threading
import weakref
import webbrowser
from collections.abc import Mapping
from concurrent.futures import Future
from http import HTTPStatus
from importlib import resources
from typing import Any

from websockets.asyncio.server import ServerConnection, serve
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from swarmcore.kernel.errors import InputError
from swarmcore.model.agents.cast import Cast
from swarmcore.storage.closing import Closing
from swarmcore.viewer.session import Session, Viewable, source_of

HOST = "127.0.0.1"
TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src ws://{host}; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
LONGEST_HEAD = 1 << 20  # of a request; a browser keeps up to 180 cookies of 4 kB for a host
LONGEST_MESSAGE = 16 << 20  # from the page, which may send a floor plan
COOKIE_LINE = re.compile(rb"^cookie:.*\n", re.IGNORECASE | re.MULTILINE)
# Browsers open spare connections and drop them, which websockets would report with tracebacks.
QUIET = logging.Logger("swarmcore.viewer", logging.CRITICAL)


def page_files() -> dict[str, bytes]:
    folder = resources.files("swarmcore.viewer") / "page"
    files = [file for file in folder.iterdir() if file.name.rpartition(".")[2] in TYPES]
    return {file.name: file.read_bytes() for file in files}


class CookielessConnection(ServerConnection):
    """Drops a request's cookies before websockets, which refuses a line over 8 kB, reads it.

    The viewer sets none, but a browser sends it those of every other app on this host.
    """

    _head: bytes | None = b""  # what has come of the request; None once that is passed on

    def data_received(self, data: bytes) -> None:
        if self._head is not None:
            data = self._head + data
            end = data.find(b"\r\n\r\n", 0, LONGEST_HEAD)
            if end < 0 and len(data) < LONGEST_HEAD:
                self._head = data
                return
            self._head = None
            if end >= 0:  # otherwise it is too long, and websockets refuses it
                data = COOKIE_LINE.sub(b"", data[: end + 2]) + data[end + 2 :]
        super().data_received(data)


class Viewer(Closing):
    """A page that is being served at `url`, until `close()`."""

    def __init__(self, session: Session, port: int) -> None:
        self._session, self._files = session, page_files()
        self._token = secrets.token_urlsafe(24)
        try:
            listener = socket.create_server((HOST, port))
        except OSError:
            listener = socket.create_server((HOST, 0))
        self.port: int = listener.getsockname()[1]
        # In the path, the token reaches the page's other files without a cookie.
        self.url = f"http://{HOST}:{self.port}/{self._token}/"
        self._hosts = [f"{HOST}:{self.port}", f"localhost:{self.port}"]
        if self.port == 80:
            self._hosts += [HOST, "localhost"]
        self._stop: Future[None] = Future()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._serve(listener)), name="swarmcore server", daemon=True
        )
        self._thread.start()

    def __repr__(self) -> str:
        return f"<viewer at {self.url}>"

    def open_browser(self) -> None:
        """Try to show the page. Some browsers do not return until they are closed."""

        def attempt() -> None:
            with contextlib.suppress(webbrowser.Error, OSError):
                webbrowser.open(self.url)

        threading.Thread(target=attempt, name="swarmcore browser", daemon=True).start()

    def wait(self) -> None:
        """Block until another thread closes it, or Ctrl-C."""
        while self._thread.is_alive():
            self._thread.join(0.2)

    def close(self) -> None:
        """Stop serving. A simulation that the program gave stays open."""
        if not self._stop.done():
            self._stop.set_result(None)
        self._thread.join()
        self._session.close()

    async def _serve(self, listener: socket.socket) -> None:
        connections: weakref.WeakSet[ServerConnection] = weakref.WeakSet()

        class Tracked(CookielessConnection):
            def connection_made(self, transport: asyncio.BaseTransport) -> None:
                super().connection_made(transport)
                connections.add(self)

        async with serve(
            self._talk,
            sock=listener,
            create_connection=Tracked,
            process_request=self._answer,
            max_size=LONGEST_MESSAGE,
            compression=None,  # it would take 42 ms a megabyte
            ping_interval=None,  # a sleeping tab costs nothing, and may wake
            server_header=None,
            logger=QUIET,
        ):
            await asyncio.wrap_future(self._stop)
            for connection in list(connections):  # a stalled or silent one would hold up the end
                connection.transport.abort()

    def _answer(self, connection: ServerConnection, request: Request) -> Response | None:
        """The response to an HTTP request, or None to let it open the WebSocket."""
        hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
        if len(hosts) != 1 or hosts[0] not in self._hosts:
            return self._reply(HTTPStatus.FORBIDDEN, b"This host name is not the viewer's.\n")
        if origins not in ([], [f"http://{hosts[0]}"]):
            return self._reply(HTTPStatus.FORBIDDEN, b"Other sites may not use the viewer.\n")
        token, slash, name = request.path.partition("?")[0].removeprefix("/").partition("/")
        if not (
            secrets.compare_digest(token.encode(errors="replace"), self._token.encode()) and slash
        ):
            return self._reply(HTTPStatus.FORBIDDEN, b"Use the whole URL that was printed.\n")
        if name == "socket":
            return None
        name = name or "index.html"
        if name not in self._files:
            return self._reply(HTTPStatus.NOT_FOUND, b"There is no such file.\n")
        kind = TYPES[name.rpartition(".")[2]]
        return self._reply(HTTPStatus.OK, self._files[name], kind, hosts[0])

    def _reply(
        self, status: HTTPStatus, body: bytes, kind: str = "text/plain", host: str | None = None
    ) -> Response:
        headers = {
            "Content-Type": f"{kind}; charset=utf-8",
            "Content-Length": str(len(body)),
            "Content-Security-Policy": POLICY.format(host=host or self._hosts[0]),
            "Cross-Origin-Resource-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "no-referrer",
            "Cache-Control": "no-store",
            "Connection": "close",
        }
        return Response(status, status.phrase, Headers(headers), body)

    async def _talk(self, connection: ServerConnection) -> None:
        loop = asyncio.get_running_loop()
        outbox: asyncio.Queue[bytes] = asyncio.Queue()
        written = asyncio.Event()

        def send(frame: bytes) -> None:
            with contextlib.suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(outbox.put_nowait, frame)

        async def write() -> None:
            with contextlib.suppress(ConnectionClosed):
                while True:
                    await connection.send(await outbox.get())
                    written.set()
            written.set()

        tab, writer = self._session.join(send), asyncio.create_task(write())
        try:
            async for text in connection:
                message = json.loads(text)
                if isinstance(message, dict) and message.get("do") == "drawn":
                    # A tab's "drawn" counts only once its frame is sent, or frames could pile up.
                    if tab.ready or writer.done():
                        continue
                    await written.wait()
                    written.clear()
                self._session.receive(tab, message)
        except (ConnectionClosed, ValueError, RecursionError):
            pass
        finally:
            writer.cancel()
            self._session.leave(tab)


def view(
    what: Viewable = None,
    *,
    seed: int | None = None,
    steps: int | None = None,
    until: float | None = None,
    params: Mapping[str, Any] | None = None,
    agents: Cast | None = None,
    compile: bool | None = None,
    threads: int | None = None,
    port: int = 0,
    browser: bool = True,
) -> Viewer:
    """Serve a page for a simulation, a world, a scenario or a recording, and return at once.

    With none of them, the page is a gallery. If `port` is 0 or busy, a free one is taken.
    """
    if isinstance(port, bool) or not isinstance(port, int) or not 0 <= port <= 65535:
        raise InputError(f"port is {port!r:.80}; give a whole number from 0 to 65535")
    changes = dict(seed=seed, steps=steps, until=until, params=params, agents=agents)
    session = Session(source_of(what, threads, **changes, compile=compile))
    try:
        viewer = Viewer(session, port)
    except BaseException:
        session.close()
        raise
    if browser:
        viewer.open_browser()
    return viewer
