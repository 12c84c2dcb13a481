"""What the clinic knows of a patient, and the one thing that a patient decides."""

import swarmcore as sc
from swarmcore.journeys import Traveller

URGENT, ROUTINE = 0, 1


class Case(Traveller, inner=["set_out"], labels={"urgency": ["urgent", "routine"]}):
    arrived: float = 0.0
    urgency: int = ROUTINE
    needs_xray: bool = False
    triage_time: float = 0.0
    doctor_time: float = 0.0
    xray_time: float = 0.0
    set_out: float = 0.0  # when its present stage began
    called: bool = False  # whether the staff of its present stage have called it in
    seen: bool = False  # whether a doctor has called it in


class Attending(sc.Actions[Case]):
    """A patient's first turn comes when it has been in the clinic for its `patience`."""

    @sc.action
    def is_urgent(self, me: Case) -> bool:
        return me.urgency == URGENT

    @sc.action
    def was_seen(self, me: Case) -> bool:
        return me.seen

    @sc.action
    def give_up(self, me: Case) -> None:
        """Go home, unless a doctor has called it."""
        me.world.schedule(0, me.world.send_home, me.id)


class Patient(sc.Agent[Attending]):
    """Goes home when its patience is out, unless it is urgent or has been seen."""

    def update(self, actions: Attending) -> None:
        if not (actions.is_urgent() or actions.was_seen()):
            actions.give_up()
