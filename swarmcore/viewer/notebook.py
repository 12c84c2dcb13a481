"""The viewer's page as a notebook widget, with the notebook's own channel in place of a server."""

import functools
import json
import re
import weakref
from importlib import resources
from typing import Any

from swarmcore.kernel.errors import InputError
from swarmcore.runtime.simulation import Simulation
from swarmcore.viewer.comm import Views
from swarmcore.viewer.session import Session, Viewable, source_of

# Each after those that it imports.
MODULES = "dom wire shaders layers overlay scene charts form gallery replay app comm widget"

# By the id of a simulation. Its widgets share one session, so each can end what another started.
_shared: weakref.WeakValueDictionary[int, Views] = weakref.WeakValueDictionary()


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
    views = _shared.get(id(what))
    has_options = any(value is not None for value in (threads, *options.values()))
    if views is None or views.closed or has_options:  # source_of refuses options for a simulation
        views = Views(Session(source_of(what, threads, **options)))
        if isinstance(what, Simulation):
            _shared[id(what)] = views
    return cls(views)


@functools.cache
def _widget_class() -> Any:
    try:
        import anywidget
    except ImportError:
        raise InputError("the widget needs anywidget; run `pip install anywidget`") from None
    base: Any = anywidget.AnyWidget

    class Player(base):  # type: ignore[misc]
        _esm = bundle()

        def __init__(self, views: Views) -> None:
            self._views = views
            super().__init__()
            views.add_widget(self._send_to_view)
            self.on_msg(self._receive)

        def _send_to_view(self, message: dict[str, Any], buffers: list[bytes]) -> None:
            self.send(message, buffers)

        def _receive(self, _: object, message: dict[str, Any], buffers: object) -> None:
            self._views.receive(self._send_to_view, message)

        def close(self) -> None:
            self._views.remove_widget(self._send_to_view)
            super().close()

    return Player
