"""Journeys: where agents go next, in any space or in none. See docs/journeys.md."""

from swarmcore.journeys.cell_route import CellRoute
from swarmcore.journeys.description import JourneyDescription
from swarmcore.journeys.journeys import Journeys
from swarmcore.journeys.navigation import Navigation
from swarmcore.journeys.queues import Queue, WaitingSet
from swarmcore.journeys.services import Service
from swarmcore.journeys.stages import DirectSteering, Exit, Stage, Waypoint
from swarmcore.journeys.transitions import Transition
from swarmcore.journeys.traveller import Traveller

__all__ = [
    "CellRoute",
    "DirectSteering",
    "Exit",
    "JourneyDescription",
    "Journeys",
    "Navigation",
    "Queue",
    "Service",
    "Stage",
    "Transition",
    "Traveller",
    "WaitingSet",
    "Waypoint",
]
