"""Commands under a user's own `mpiexec` or `srun`, where every rank is given the same one."""

from typing import TYPE_CHECKING, Any

import click

from swarmcore.cli.output import BAD_INPUT, MODEL_FAILED, Failure, fail, reporting
from swarmcore.cli.plugin_commands import WithPlugins
from swarmcore.cluster.launcher.environment import place
from swarmcore.cluster.launcher.rank import run_as_rank

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


class Commands(WithPlugins):
    """A command with `--ranks` joins the job first, so that bad arguments are reported once."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        own = self.commands.get(name or "")
        takes_ranks = own is not None and any(each.name == "ranks" for each in own.params)
        here = place() if takes_ranks and not ctx.resilient_parsing else None
        if command is None or here is None or here.size == 1 or "--help" in rest:
            return name, command, rest

        def work(comm: "Intracomm") -> None:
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
