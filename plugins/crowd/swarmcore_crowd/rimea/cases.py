"""Every case, with its criterion in words."""

from collections.abc import Callable
from typing import NamedTuple

from swarmcore_crowd.rimea import evacuations, fundamental_diagrams, individuals, stairs
from swarmcore_crowd.rimea.runner import CaseResult, CaseRunner


class Case(NamedTuple):
    title: str
    criterion: str
    judge: Callable[[CaseRunner], CaseResult]


ON_INCLINE = "10 m along the incline take 10 s at 1 m/s and 20 s at 0.5 m/s, within 2%"
CASES = {
    "1": Case("Corridor", "40 m at 1.33 m/s take 26 to 34 s", individuals.corridor),
    "2": Case("Up a stair", ON_INCLINE, stairs.ascent),
    "3": Case("Down a stair", ON_INCLINE, stairs.descent),
    "4": Case(
        "Speed and density",
        "Speed is lower at each density than at the one before",
        fundamental_diagrams.wide_corridor,
    ),
    "5": Case("Start delays", "Each sets off within 0.5 s after its own time", individuals.delays),
    "6": Case("Bend", "All get round, and no step crosses a wall", individuals.bend),
    "7": Case("Free speeds", "Each walks within 2% of its drawn speed", individuals.free_speeds),
    "8": Case(
        "Three storeys",
        "Faster people are out sooner; slower, more varied, later or wider ones take longer",
        stairs.three_storeys,
    ),
    "9": Case("Two exits shut", "It takes 1.7 to 2.3 times as long", evacuations.shut_exits),
    "10": Case("Assigned exits", "All use the exit of their room", individuals.assigned_exits),
    "11": Case(
        "Choice of exit",
        "Over half use the nearer exit, which jams for 10 s or more; at least 5% use the other",
        evacuations.exit_choice,
    ),
    "12a": Case("Distance of the goal", "A nearer goal is no slower", evacuations.goal_distance),
    "12b": Case("Length of a passage", "The long one takes longer", evacuations.passage_length),
    "12c": Case(
        "Two passages",
        "The first jams for 10 s or more, the second never",
        evacuations.two_passages,
    ),
    "12d": Case("Width of a passage", "Flow rises with width", evacuations.passage_width),
    "13": Case(
        "Crowd on a stair",
        "From 0.6 to 1.5 /m², down is faster than up, and 90% of the points of each lie in "
        "Corbetta's band; the foot of a stair jams for 10 s or more",
        stairs.crowd_on_stair,
    ),
    "14": Case(
        "Route over stairs",
        "Over half take the way that is quicker for one person, whether or not it is the shorter; "
        "a journey sends all the other way",
        stairs.route_choice,
    ),
    "15": Case("Corner", "Its time lies between those of the straight halls", evacuations.corner),
    "16": Case(
        "Single file",
        "At each density, speed lies between the 10th and 90th percentile of measurements",
        fundamental_diagrams.single_file,
    ),
}
