import pytest
from click.testing import CliRunner

import swarmcore as sc
from swarmcore.cli import main
from swarmcore_hello import Egotist, TalkActions


class Reciter(sc.Agent[TalkActions]):
    def __init__(self, *lines):
        self.lines = list(lines)

    def update(self, actions):
        line = self.lines.pop(0)
        actions.clear() if line == "clear" else actions.talk(line)


def test_the_run_prints_the_conversation():
    lines = CliRunner().invoke(main, ["run", "hello", "--seed", "1"]).stdout.splitlines()
    speakers, said = zip(*(line.split(": ") for line in lines[:9]), strict=True)
    assert speakers == ("gentleman 0", "egotist 1", "egotist 2") * 3
    assert set(said[::3]) == {"How do you do?"}
    assert len(set(said) & set(Egotist.BOASTS)) == len(set(said)) - 1 > 1


def test_the_world_keeps_five_lines_until_they_are_cleared():
    sim = sc.Simulation("hello", agents=[Reciter(*"abcdefg", "clear"), Reciter(*"x" * 8)])
    sim.run(steps=7)
    assert list(sim.world.lines[0]) == list("cdefg")
    sim.step()
    assert (list(sim.world.lines[0]), sim.metrics()) == ([], {"lines": 5})


@pytest.mark.parametrize("line", ["x" * 41, 7])
def test_a_line_is_text_of_at_most_40_characters(line):
    sim = sc.Simulation("hello", agents=[Reciter("x" * 40, line)])
    with pytest.raises(sc.IllegalActionError, match=r"agent 0 \(Reciter\) at time 2.*40 char"):
        sim.run()


def test_a_latecomer_can_talk():
    sim = sc.Simulation("hello")
    sim.step()
    (id,) = sim.world.speakers.add("gentleman")
    sim.step()
    assert list(sim.world.lines[id]) == ["How do you do?"]
