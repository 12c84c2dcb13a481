"""`swarmcore view`."""

import contextlib
import signal
from typing import Any

import click

import swarmcore as sc
from swarmcore.cli.options import model_options, read_agents, read_settings, threads_option
from swarmcore.cli.output import reporting
from swarmcore.kernel.platform import handling


@click.command()
@click.argument("world", required=False)
@model_options
@threads_option
@click.option("--port", type=int, default=0, help="A free one if this is busy or not given.")
@click.option("--no-browser", is_flag=True, help="Only print the URL.")
def view(
    world: str | None,
    settings: tuple[str, ...],
    agents: tuple[str, ...],
    port: int,
    no_browser: bool,
    **options: Any,
) -> None:
    """Watch WORLD, or a recording, in the browser. With neither, show a gallery."""
    from swarmcore.viewer.session import is_recording

    with reporting():
        params = None
        if settings:
            if world is None or is_recording(world):
                raise sc.InputError("--set applies only to a world or a scenario; leave it out")
            params = read_settings(sc.Scenario.of(world).resolve()[1].Params, settings)
        cast = read_agents(agents) if agents else None
        viewer = sc.view(world, params=params, agents=cast, port=port, browser=False, **options)
    sigterm_as_ctrl_c = handling([signal.SIGTERM], signal.default_int_handler)
    with sigterm_as_ctrl_c, contextlib.suppress(KeyboardInterrupt), viewer:
        if port and port != viewer.port:
            click.echo(f"Port {port} is not free, so this is on {viewer.port}.", err=True)
        click.echo(viewer.url)
        click.echo("Open that URL in a browser. Ctrl-C ends the viewer.", err=True)
        if not no_browser:
            viewer.open_browser()
        viewer.wait()
