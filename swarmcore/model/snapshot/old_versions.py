"""The migration of checkpoints of versions 1 and 2, which named modules and private methods."""

import re
from typing import Any

#: Classes with a new name, or a namesake in their package. `find_class` finds the others by name.
CLASSES = {
    "swarmcore.model.state:Field": "swarmcore.model.agents.state:ColumnSpec",
    "swarmcore.spaces.graph_input:Layout": "swarmcore.spaces.discrete.graph_input:Layout",
    "swarmcore_crowd.experiments:Case": "swarmcore_crowd.experiments:Experiment",
    "swarmcore_crowd.jupedsim.roll:Newcomer": "swarmcore_crowd.jupedsim.people_store:PendingPerson",
    "swarmcore_crowd.rimea.trial:Move": "swarmcore_crowd.rimea.runner:Displacement",
    "swarmcore_crowd.rimea.trial:Outcome": "swarmcore_crowd.rimea.runner:CaseResult",
    "swarmcore_crowd.rimea.trial:Trial": "swarmcore_crowd.rimea.runner:CaseRunner",
}
#: Each agent of these worlds had a Python and a compiled class, and now has one with no prefix.
TWO_FORMS = re.compile(r"^(swarmcore_(?:schelling|virus|wolfsheep))(?:\.\w+)?:(?:Python|Compiled)")
#: The methods that our events were named after.
EVENTS = {
    "_step": "world.step", "_ring": "population.wake", "_expire": "resource.expire",
    "_arrive": "journeys.arrive", "_serve": "journeys.serve", "_go_on": "journeys.go_on",
}  # fmt: skip
#: Digests keep those spellings, so that the ones that programs have pinned still hold.
DIGESTED_EVENTS = {name: method for method, name in EVENTS.items()}


def migrate(state: dict[str, Any]) -> None:
    """Change the tree of an old checkpoint into one of the present version."""
    pending: list[Any] = [state]
    while pending:
        match node := pending.pop():
            case ["tuple", str(name), ["agent class", _] as cls, _]:  # a population's kind
                cls.append(name.partition("#")[0])
            case ["agent class" | "dataclass" | "namedtuple", str(path), *_]:
                node[1] = CLASSES.get(path) or TWO_FORMS.sub(r"\1:", path)
            case ["method", _, str(method)] if method in EVENTS:
                node.insert(2, EVENTS[method])  # the old name stays, since it may be a user's
        children = node.values() if type(node) is dict else node
        pending += [child for child in children if type(child) in (list, dict)]
