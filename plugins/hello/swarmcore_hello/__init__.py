"""The smallest world: agents who talk. Read this one first."""

from collections import deque
from itertools import islice

import swarmcore as sc

LONGEST_LINE = 40
LINES_KEPT = 5
COLORS = {"gentleman": "blue", "egotist": "orange"}


class TalkActions(sc.Actions[sc.State]):
    @sc.action
    def talk(self, me: sc.State, line: str) -> None:
        """Say a line of at most 40 characters."""
        if not isinstance(line, str) or len(line) > LONGEST_LINE:
            raise sc.IllegalActionError(
                f"a line is text of at most {LONGEST_LINE} characters, unlike {line!r:.80}"
            )
        me.world.lines[me.id].append(line)
        me.world.announce(f"{me.kind} {me.id}: {line}")

    @sc.action
    def clear(self, me: sc.State) -> None:
        """Take back everything that this agent has said."""
        me.world.lines[me.id].clear()


class Gentleman(sc.Agent[TalkActions]):
    """Has one polite line."""

    def update(self, actions: TalkActions) -> None:
        actions.talk("How do you do?")


class Egotist(sc.Agent[TalkActions]):
    """Boasts at random."""

    BOASTS = (
        "I taught the tide when to turn.",
        "My shadow has its own admirers.",
        "Mirrors queue up to see me.",
        "I was modest once, and the best at it.",
        "Echoes ask me to repeat myself.",
    )

    def update(self, actions: TalkActions) -> None:
        actions.talk(actions.random.choice(self.BOASTS))


class Hello(sc.World):
    """Agents talk, and the world keeps the last five lines of each."""

    default_agents = {"gentleman": 1, "egotist": 2}
    default_steps = 3
    time_meaning = ("steps", "")
    metric_meanings = {
        "lines": ("lines", "Kept at present, of all speakers"),
    }

    def setup(self) -> None:
        self.speakers = self.add_population("speakers", TalkActions)
        self.lines: dict[int, deque[str]] = {}

    def step(self) -> None:
        for speaker in self.speakers:  # here, because some may join in mid-run
            self.lines.setdefault(speaker.id, deque(maxlen=LINES_KEPT))
        self.speakers.act()

    def metrics(self) -> dict[str, float]:
        return {"lines": sum(map(len, self.lines.values()))}

    def paint(self, canvas: sc.Canvas) -> None:
        """A row for each of the first speakers, with what it has said in a bubble."""
        for row, speaker in enumerate(islice(self.speakers, 8)):
            y, lines = -8 * row, self.lines.get(speaker.id, ())
            bubble = [(5, y + 3.5), (30, y + 3.5), (30, y - 3.5), (5, y - 3.5), (5, y), (3, y + 1)]
            canvas.polygons([*bubble, (5, y + 2)], "floor", outline="faint")
            canvas.markers((0, y + 1), 3, COLORS.get(speaker.kind, "teal"), ids=speaker.id)
            canvas.text((0, y - 1.6), f"{speaker.kind} {speaker.id}", size=1.1)
            canvas.text((6, y + 2.4), "\n".join(lines), size=1.2, align="left")


@sc.hookimpl
def swarmcore_register(registry: sc.Registry) -> None:
    registry.add_world("hello", Hello)
    registry.add_agent("gentleman", Gentleman)
    registry.add_agent("egotist", Egotist)
