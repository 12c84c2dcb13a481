"""The commands that plugins add with `registry.add_command`. Ours are found without them."""

import pkgutil

import click

import swarmcore
from swarmcore.cli.output import BAD_INPUT, fail, printable, reporting


class WithPlugins(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.commands:
            return self.commands[cmd_name]
        registry = swarmcore.Registry.installed()
        if cmd_name not in [entry.name for entry in registry.entries("command")]:
            return None
        with reporting():
            entry = registry.entry("command", cmd_name)
        which = f"the command {cmd_name!r} of {entry.package}, {entry.cls.path},"
        try:
            command = pkgutil.resolve_name(entry.cls.path)
        except (Exception, SystemExit) as error:
            fail(f"{which} failed to load: {type(error).__name__}: {error}", BAD_INPUT)
        if not isinstance(command, click.Command):
            fail(f"{which} is {command!r:.80}; make it with @click.command()", BAD_INPUT)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_commands(ctx, formatter)
        rows = [
            (printable(entry.name), printable(entry.cls.help) or f"From {entry.package}.")
            for entry in swarmcore.Registry.installed().entries("command")
        ]
        if rows:
            with formatter.section("Commands from plugins"):
                formatter.write_dl(rows)
