"""The smallest world: agents who talk. Read this one first."""

from collections import deque

import swarmcore as sc

LONGEST_LINE = 40
LINES_KEPT = 5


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

    def setup(self) -> None:
        self.speakers = self.add_population("speakers", TalkActions)
        self.lines: dict[int, deque[str]] = {}

    def step(self) -> None:
        for speaker in self.speakers:  # here, because some may join in mid-run
            self.lines.setdefault(speaker.id, deque(maxlen=LINES_KEPT))
        self.speakers.act()

    def metrics(self) -> dict[str, float]:
        return {"lines": sum(map(len, self.lines.values()))}


@sc.hookimpl
def swarmcore_register(registry: sc.Registry) -> None:
    registry.add_world("hello", Hello)
    registry.add_agent("gentleman", Gentleman)
    registry.add_agent("egotist", Egotist)
