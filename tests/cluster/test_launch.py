"""Starting a job, and the ways in which one ends, on real ranks."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time

import pytest
from click.testing import CliRunner

import swarmcore as sc
from swarmcore.cli import main
from swarmcore.cluster.launcher import environment, job

SWARMCORE = ["-m", "swarmcore"]
FLOCK = ["flock", "--seed", "1", "--steps", "5"]
MODEL = """
import os, signal, subprocess, sys
import swarmcore as sc

def rank():
    return sys.modules["mpi4py.MPI"].COMM_WORLD.rank if "mpi4py.MPI" in sys.modules else 0

class Moves(sc.ContinuousActions[sc.State]):
    pass

class Mover(sc.Agent[Moves]):
    def update(self, actions):
        if rank() == 1:
            if actions.now == 5:
                exec(os.environ.pop("FAULT", ""))
            if actions.now == 2:
                with open("pid.partial", "w") as file:
                    file.write(str(os.getpid()))
                os.replace("pid.partial", "pid")
        actions.move(actions.random.direction())

class Field(sc.World):
    default_agents = {Mover: 40}

    def setup(self):
        space = sc.ContinuousSpace((50, 50), wrap=True)
        self.movers = self.add_population("movers", Moves, space, sight=2, max_speed=1)

    def step(self):
        self.movers.act()
        if self.now < 3:
            self.announce(f"it is {self.now}")
"""
FIELD = ["drift.py:Field", "--seed", "1", "--checkpoint", "saved"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "drift.py").write_text(MODEL)
    yield tmp_path
    sys.modules.pop("drift", None)  # the next test's file must get the same module name


def python(*args, **env):
    command = [sys.executable, *args]
    return subprocess.run(command, env=os.environ | env, capture_output=True, text=True, timeout=60)


def invoke(*args):
    return CliRunner().invoke(main, args, catch_exceptions=False)


def digest_of_field(steps):
    return sc.run("drift.py:Field", seed=1, steps=steps)["digest"]


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] in (b"", b"Z")


@contextlib.contextmanager
def endless(folder, *launcher, options=("--ranks", "2"), **env):
    """A run that is under way, and the process of its rank 1."""
    command = [*launcher, sys.executable, *SWARMCORE, "run", *FIELD, "--until", "1e9", "--json"]
    with subprocess.Popen(
        [*command, *options],
        env=os.environ | env,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            wait_for(lambda: (folder / "pid").exists() or process.poll() is not None)
            assert process.poll() is None, process.stderr.read()
            yield process, int((folder / "pid").read_text())
        finally:
            process.kill()


# Who is a rank


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ("", None),
        ("PMI_RANK=1 PMI_SIZE=4", (1, 4)),
        ("OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=3 PMIX_RANK=2", (2, 3)),
        ("PMIX_RANK=2", (2, None)),
        ("SLURM_PROCID=5 SLURM_STEP_NUM_TASKS=8 PMIX_RANK=5", (5, 8)),
        ("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2 PMI_RANK=5 PMI_SIZE=8", (5, 8)),  # mpiexec in Slurm
        ("SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_JOB_ID=7", None),  # sbatch without srun
        ("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 SLURM_PTY_PORT=1", None),  # srun --pty bash
        ("SLURM_PROCID=3 SLURM_STEP_NUM_TASKS=8 SLURM_PTY_PORT=1", (3, 8)),  # srun in that shell
    ],
)
def test_launchers_are_known_by_their_variables(variables, expected, monkeypatch):
    for pair in variables.split():
        monkeypatch.setenv(*pair.split("="))
    assert environment.place() == expected


def test_ranks_yield_only_when_they_outnumber_the_cores(monkeypatch):
    name = "MPIR_CVAR_ENABLE_HEAVY_YIELD"
    monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0, 1, 2}, raising=False)
    assert name not in job.environment_for(3)
    assert job.environment_for(4)[name] == "1"


def test_a_job_of_another_mpi_is_refused(mpiexec_path):
    done = python(*SWARMCORE, "run", *FLOCK, SLURM_PROCID="0", SLURM_STEP_NUM_TASKS="4")
    assert (done.returncode, done.stdout) == (2, "")
    assert "started 4 processes" in done.stderr
    assert "counts 1" in done.stderr


def test_without_mpi_all_else_works_and_ranks_says_what_to_install():
    script = "import sys; sys.modules['mpi4py'] = None; from swarmcore.cli import main; main()"
    assert python("-c", script, "run", *FLOCK, "--ranks", "1").returncode == 0
    done = python("-c", script, "run", *FLOCK, "--ranks", "2")
    assert done.returncode == 2
    assert "pip install '.[mpi]'" in done.stderr


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("run flock --ranks 0", "ranks is 0"),
        ("run flock --ranks 1000000", "ranks is 1000000"),
        ("run flock --ranks 2 --set sight=-1", "sight"),
        ("profile flok --ranks 2", "did you mean 'flock'"),
        ("resume absent --ranks 2", "no checkpoint absent"),
        ("sweep flock --ranks 2 --workers 2", "leave workers out"),
    ],
)
def test_bad_input_starts_no_job(line, complaint, mpiexec_path, monkeypatch):
    monkeypatch.setattr(job, "_running", lambda *args: pytest.fail("a job was started"))
    done = invoke(*line.split())
    assert done.exit_code == 2
    assert complaint in done.stderr


def test_an_mpich_without_pmix_is_refused_under_open_mpis_launcher(mpiexec_path):
    version = python("-m", "mpi4py", "--mpi-lib-version").stdout
    if "MPICH" not in version or "pmix" in version.lower():
        pytest.skip("this MPI speaks PMIx")
    variables = {"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "2", "PMIX_RANK": "0"}
    done = python(*SWARMCORE, "run", *FLOCK, **variables, PMIX_NAMESPACE="job")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("Error: the launcher speaks PMIx")


@pytest.mark.open_mpi
def test_exchanges_too_large_for_one_call_go_in_chunks(mpiexec):
    script = """
import numpy as np
from mpi4py import MPI
from swarmcore.cluster import communicator

class Narrow:
    def __getattr__(self, name):
        def call(*args):
            first = args[0][0] if isinstance(args[0], list) else args[0]
            assert first.nbytes <= communicator.MOST_BYTES, name
            return getattr(real, name)(*args)
        return call

ranks = communicator.communicator_of(MPI.COMM_WORLD)
real, ranks.comm, communicator.MOST_BYTES = ranks.comm, Narrow(), 1000
def part(sender, receiver=0):
    return np.arange(701 * sender) + receiver
same = np.testing.assert_equal
same(ranks.all(part(ranks.rank)), [part(k) for k in range(3)])
came = ranks.swap({k: part(ranks.rank, k) for k in (0, 2)}, "swapping")
same(came, {k: part(k, ranks.rank) for k in range(3) if ranks.rank != 1})
same(ranks.sum(part(2).reshape(2, -1).T, "adding"), 3 * part(2).reshape(2, -1).T)
print("same")
"""
    done = mpiexec(3, "-c", script)
    assert (done.returncode, done.stdout.count("same")) == (0, 3), done.stderr


# The command line


def test_ranks_print_what_one_process_does(mpiexec):
    def lines(text):
        return [line for line in text.splitlines() if not line.startswith("took")]

    run = ["run", *FIELD, "--steps", "3", "--overwrite"]
    alone = lines(invoke(*run).stdout)
    assert alone[:2] == ["it is 1.0", "it is 2.0"]
    for done in python(*SWARMCORE, *run, "--ranks", "2"), mpiexec(2, *SWARMCORE, *run):
        assert (done.returncode, done.stderr) == (0, "")
        assert lines(done.stdout) == alone


def test_json_stands_alone_and_a_ranks_child_is_no_rank(mpiexec_path):
    child = "subprocess.run([sys.executable, '-m', 'swarmcore', 'run', 'hello'], check=True)"
    done = python(*SWARMCORE, "run", *FIELD, "--steps", "6", "--ranks", "2", "--json", FAULT=child)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["digest"] == digest_of_field(6)
    assert "hello" in done.stderr


@pytest.mark.parametrize(
    ("options", "complaint"),
    [("--ranks 3", "ranks is 3, but this job has 2"), ("--steps x", "'x' is not a valid integer")],
)
def test_a_job_refuses_bad_input_once(options, complaint, mpiexec):
    done = mpiexec(2, *SWARMCORE, "run", "flock", *options.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.count("Error") == done.stderr.count(complaint) == 1


def test_ranks_with_different_commands_are_refused(mpiexec):
    run = [*SWARMCORE, "run", "flock", "--seed"]
    done = mpiexec(1, *run, "1", ":", "-n", "1", sys.executable, *run, "2")
    assert done.returncode == 2
    assert "different commands" in done.stderr


def test_a_world_that_cannot_be_spread_is_bad_input(mpiexec_path):
    done = invoke("run", "hello", "--ranks", "2")
    assert done.exit_code == 2
    assert done.stderr.startswith("Error: Hello cannot be spread")
    assert "Traceback" not in done.stderr


# Endings


@pytest.mark.parametrize(
    ("number", "own_mpiexec"),
    [(signal.SIGINT, False), (signal.SIGTERM, False), (signal.SIGTERM, True)],
)
def test_a_signal_stops_cleanly_with_a_checkpoint(number, own_mpiexec, mpiexec_path, folder):
    with endless(folder, *[mpiexec_path, "-n", "2"] * own_mpiexec) as (process, _):
        os.killpg(process.pid, number)  # as a terminal does
        out, err = process.communicate(timeout=30)
    result = json.loads(out)
    assert process.returncode == 128 + number
    assert err.splitlines()[2:] == [f"Stopped by {number.name} at time {result['time']:.6g}."]
    assert result["digest"] == digest_of_field(result["steps"])
    assert sc.resume("saved", world="drift.py:Field", steps=0)["digest"] == result["digest"]


def test_a_signal_while_the_job_starts_ends_it(mpiexec_path, monkeypatch):
    running = job._running

    def interrupted(*args):
        signal.raise_signal(signal.SIGINT)
        return running(*args)

    monkeypatch.setattr(job, "_running", interrupted)
    done = invoke("run", *FIELD, "--steps", "1000", "--ranks", "2")
    assert done.exit_code == 130
    assert done.stderr.startswith("Stopped by SIGINT")


def test_a_rank_that_dies_before_mpi_has_started_ends_the_job(mpiexec):
    script = """
import os
from swarmcore.cli import main
from swarmcore.cluster.launcher import environment, rank

if environment.place().rank == 1:
    rank.world = lambda size: os._exit(0)
main()
"""
    done = mpiexec(2, "-c", script, "run", *FLOCK, timeout=20)
    assert done.returncode != 0
    assert "rank 1 died" in done.stderr


@pytest.mark.open_mpi
def test_a_second_signal_ends_an_event_that_will_not(mpiexec_path, folder):
    fault = "open('stuck', 'w').close(); __import__('time').sleep(600)"
    with endless(folder, FAULT=fault) as (process, rank):
        wait_for((folder / "stuck").exists)
        for _ in range(2):
            process.send_signal(signal.SIGINT)
            time.sleep(0.2)
        assert process.wait(10) == 130
    wait_for(lambda: is_gone(rank))


@pytest.mark.open_mpi
def test_no_rank_outlives_a_killed_command(mpiexec_path, folder):
    with endless(folder, TMPDIR=str(folder)) as (process, rank):
        process.kill()
        wait_for(lambda: is_gone(rank))
    assert process.returncode == -signal.SIGKILL


FAULTS = {
    "raises": ("raise ValueError('no wings')", "ValueError: no wings"),
    "exits": ("sys.exit(0)", "SystemExit"),
    "vanishes": ("os._exit(0)", "rank 1 died in the middle of the job, with exit status 0"),
    "is killed": ("os.kill(os.getpid(), 9)", "rank 1 died in the middle of the job, with signal 9"),
}


@pytest.mark.parametrize("own_mpiexec", [False, True], ids=["ranks", "mpiexec"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_failing_rank_ends_the_job_and_its_checkpoint_resumes(fault, own_mpiexec, mpiexec):
    code, cause = FAULTS[fault]
    command = [*SWARMCORE, "run", *FIELD, "--steps", "9", "--checkpoint-every", "3", "--json"]
    started = time.monotonic()
    if own_mpiexec:
        done = mpiexec(2, *command, env={"FAULT": code})
        assert done.returncode != 0
    else:
        done = python(*command, "--ranks", "2", FAULT=code)
        assert (done.returncode, done.stdout) == (1, "")
    assert time.monotonic() - started < 15
    assert cause in done.stderr
    assert "rank 1" in done.stderr.lower()
    resumed = ["resume", "saved", "--world", "drift.py:Field", "--json"]
    if fault == "vanishes" and not own_mpiexec:
        resumed += ["--ranks", "3"]
    assert json.loads(invoke(*resumed).stdout)["digest"] == digest_of_field(9)


def test_a_rank_that_fails_outside_the_simulation_ends_the_job(mpiexec, folder):
    (folder / "drift.py").write_text(
        MODEL + "from swarmcore.cluster.launcher import rank as life\n"
        "life.WAIT_SECONDS = 0.1\n"
        "assert rank() == 0, 'no such file here'\n"
    )
    done = mpiexec(2, *SWARMCORE, "run", *FIELD, timeout=20)
    assert done.returncode != 0
    assert "rank 1 failed" in done.stderr
    assert "no such file here" in done.stderr


# Python


def test_run_and_resume_launch_a_job(mpiexec_path):
    heard, expected = [], []
    alone = sc.run("drift.py", seed=1, steps=4, listener=expected.append)
    spread = sc.run("drift.py", seed=1, steps=4, ranks=2, listener=heard.append, checkpoint="saved")
    timings = {"setup_seconds": 0, "run_seconds": 0}
    assert spread | timings == alone | timings
    assert heard == expected != []
    resumed = sc.resume("saved", world="drift.py", steps=2, ranks=2)
    assert resumed["digest"] == sc.run("drift.py", seed=1, steps=6)["digest"]


@pytest.mark.open_mpi
def test_the_caller_gets_a_ranks_error(mpiexec_path, monkeypatch):
    monkeypatch.setenv("FAULT", FAULTS["raises"][0])
    with pytest.raises(ValueError, match="no wings") as caught:
        sc.run("drift.py:Field", steps=6, ranks=2)
    assert "in update" in "".join(caught.value.__notes__)


def test_ranks_import_the_classes_of_a_script(mpiexec_path, folder):
    call = "print(sc.run(Field, seed=1, steps=3, ranks=2)['digest'])\n"
    (folder / "guarded.py").write_text(f"{MODEL}if __name__ == '__main__':\n    {call}")
    assert python("guarded.py").stdout.split() == [digest_of_field(3)]
    (folder / "bare.py").write_text(MODEL + call)
    assert python("bare.py").stdout.split() == [digest_of_field(3)]
    (folder / "both.py").write_text(f"{MODEL}{call}if __name__ == '__main__':\n    pass\n")
    assert 'put that under `if __name__ == "__main__":`' in python("both.py").stderr


def test_what_cannot_reach_the_ranks_is_refused(mpiexec_path):
    birds = (each for each in ())
    with pytest.raises(sc.InputError, match=r"cannot be sent to the ranks.*generator"):
        sc.run("flock", agents={lambda: next(birds): 1}, ranks=2)


def test_a_program_under_mpiexec_uses_its_job(mpiexec):
    script = """
import subprocess, sys
import swarmcore as sc
from mpi4py import MPI

comm = MPI.COMM_WORLD
digests = [sc.run("flock", seed=1, steps=2, comm=comm, checkpoint="saved")["digest"]]
digests.append(sc.resume("saved", steps=0, ranks=2)["digest"])
with sc.Scenario("flock", seed=1).simulation(comm=comm) as sim:
    assert sim.ranks == 2
if sys.platform == "linux" and comm.rank:
    child = [sys.executable, "-m", "swarmcore", "run", "hello"]
    assert b"digest" in subprocess.run(child, capture_output=True, timeout=30).stdout
everyones = comm.gather(digests)
if comm.rank == 0:
    print(*sum(everyones, []))
"""
    done = mpiexec(2, "-c", script)
    assert done.returncode == 0, done.stderr
    assert done.stdout.split() == [sc.run("flock", seed=1, steps=2)["digest"]] * 4
