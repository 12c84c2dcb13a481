"""The viewer's page as a notebook widget, with the notebook's own channel in place of a server."""

import functools
import json
import re
from importlib import resources
from typing import Any

from swarmcore.kernel.errors import InputError
from swarmcore.viewer.session import Session, Tab, Viewable, source_of

# Each after those that it imports.
MODULES = "dom wire shaders layers overlay scene charts form gallery replay app widget"
MOST_VIEWS = 8  # a reloaded notebook never says that its old views have gone


def bundle() -> str:
    """The page's modules as one, since a widget has no URL from which to import the others."""
    folder = resources.files("swarmcore.viewer") / "page"
    style = json.dumps((folder / "style.css").read_text("utf-8"))
    code = "\n".join((folder / f"{name}.js").read_text("utf-8") for name in MODULES.split())
    return f"const STYLE = {style};\n" + re.sub(
        r"^import .*\n|^export (?!default)", "", code, flags=re.M
    )


def widget(what: Viewable = None, *, threads: int | None = None, **options: Any) -> Any:
    """A widget that plays a simulation, a world or a recording. `options` are those of a run."""
    cls = _widget_class()
    return cls(Session(source_of(what, threads, **options)))


@functools.cache
def _widget_class() -> Any:
    try:
        import anywidget
    except ImportError:
        raise InputError("the widget needs anywidget; run `pip install anywidget`") from None
    base: Any = anywidget.AnyWidget

    class Player(base):  # type: ignore[misc]
        _esm = bundle()

        def __init__(self, session: Session) -> None:
            self._session = session
            self._tabs: dict[str, Tab] = {}
            super().__init__()
            self.on_msg(self._receive)

        def _receive(self, _: object, message: dict[str, Any], buffers: object) -> None:
            view, session, tabs = str(message.get("view")), self._session, self._tabs
            if message.get("do") == "join" and view not in tabs:
                tabs[view] = session.join(lambda frame: self.send({"view": view}, [frame]))
                if len(tabs) > MOST_VIEWS:
                    session.leave(tabs.pop(next(iter(tabs))))
            elif message.get("do") == "leave" and view in tabs:
                session.leave(tabs.pop(view))
            elif view in tabs:
                session.receive(tabs[view], message)

        def close(self) -> None:
            self._session.close()
            super().close()

    return Player
