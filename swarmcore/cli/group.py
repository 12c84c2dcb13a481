"""The group of commands: finding those of plugins, and joining a user's own MPI job."""

import pkgutil
from typing import Any

import click

import swarmcore as sc
from swarmcore.cli.output import BAD_INPUT, MODEL_FAILED, Failure, fail, printable, reporting
from swarmcore.cli.standard_output import reporting_full_disk
from swarmcore.cluster.launcher.environment import Intracomm, place
from swarmcore.cluster.launcher.rank import run_as_rank

#: The commands that run no model, and `check`, which is to find a use of the global generators.
LEAVE_GENERATORS = ("list", "describe", "new", "check")


class Commands(click.Group):
    """Plugins add commands with `registry.add_command`. Ours are found without loading them."""

    def main(self, *args: Any, **options: Any) -> Any:
        with reporting_full_disk():
            return super().main(*args, **options)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.commands:
            return self.commands[cmd_name]
        registry = sc.Registry.installed()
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
            for entry in sc.Registry.installed().entries("command")
        ]
        if rows:
            with formatter.section("Commands from plugins"):
                formatter.write_dl(rows)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Under a user's own `mpiexec` or `srun`, every rank is given the same command.

        One with `--ranks` joins the job first, so that bad arguments are reported once.
        """
        name, command, rest = super().resolve_command(ctx, args)
        own = self.commands.get(name or "")
        if name not in LEAVE_GENERATORS and not ctx.resilient_parsing:
            from swarmcore.runtime import global_generators

            ctx.with_resource(global_generators.owning())
        takes_ranks = own is not None and any(each.name == "ranks" for each in own.params)
        here = place() if takes_ranks and not ctx.resilient_parsing else None
        if command is None or here is None or here.size == 1 or "--help" in rest:
            return name, command, rest

        def work(comm: Intracomm) -> None:
            if not all(comm.allgather(comm.bcast(args) == args)):
                fail(
                    "the ranks of this job were given different commands, but share one run; give "
                    "them the same, or use `swarmcore sweep` for many runs",
                    BAD_INPUT,
                )
            try:
                context = command.make_context(name, list(rest), parent=ctx)
            except click.UsageError as error:
                fail(error.format_message(), BAD_INPUT)
            with context:
                command.invoke(context)

        run_as_rank(here, work, _finish)


def _finish(result: Any, error: BaseException | None) -> int:
    try:
        if isinstance(error, click.exceptions.Exit):
            return error.exit_code
        with reporting():
            if error is not None:
                raise error
    except Failure as failure:
        failure.show()
        return failure.status
    except SystemExit as leaving:
        return leaving.code if isinstance(leaving.code, int) else MODEL_FAILED
    return 0
