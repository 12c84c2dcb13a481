"""Arrivals, rooms and staff. Times are in minutes."""

import math
from typing import Any

import swarmcore as sc
from swarmcore.journeys import JourneyDescription, Journeys, Transition
from swarmcore_clinic import building, picture
from swarmcore_clinic.patients import ROUTINE, URGENT, Attending


class Clinic(sc.World):
    """Patients are triaged, see a doctor in order of urgency, and may need an X-ray."""

    class Params(sc.Params):
        arrivals: float = sc.Field(11.5, gt=0, description="Patients an hour")
        urgent: float = sc.Field(0.2, ge=0, le=1, description="Share who are urgent")
        xray: float = sc.Field(0.25, ge=0, le=1, description="Share who need an X-ray")
        nurses: int = sc.Field(2, ge=1, le=1000, description="Staff at triage")
        doctors: int = sc.Field(4, ge=1, le=1000, description="Doctors")
        radiographers: int = sc.Field(1, ge=1, le=1000, description="Staff at the X-ray")
        triage_time: float = sc.Field(6, gt=0, description="Mean length of triage, min")
        doctor_time: float = sc.Field(17, gt=0, description="Mean time with a doctor, min")
        xray_time: float = sc.Field(12, gt=0, description="Mean length of an X-ray, min")
        patience: float = sc.Field(180, gt=0, description="When the unseen may go home, min")
        speed: float = sc.Field(50, gt=0, description="Walking speed, m/min")

    params: Params
    dt = None
    default_until = 24 * 60
    default_agents = {"patient": 1}  # the counts are the shares of the arrivals
    time_meaning = ("min", "Since the clinic opened")
    metric_meanings = {
        "waiting_triage": ("patients", "In the queue for triage at present"),
        "waiting_doctor": ("patients", "In the queue for a doctor at present"),
        "waiting_xray": ("patients", "In the queue for an X-ray at present"),
        "arrived": ("patients", "Arrived so far"),
        "treated": ("patients", "Gone home so far after seeing a doctor"),
        "gave_up": ("patients", "Gone home so far without seeing a doctor"),
        "mean_stay": ("min", "Mean stay of all those treated so far"),
        "doctor_wait": ("min", "Mean of all waits for a doctor so far"),
        "doctor_queue": ("patients", "Mean length of the doctors' queue since opening"),
        "doctor_utilisation": ("", "Share of the doctors' time in use since opening"),
    }

    def setup(self) -> None:
        params, space = self.params, self.once("space", building.make_space)
        self.patients = self.add_population("patients", Attending, space, self_timed=True)
        journeys = Journeys(self.patients, speed=params.speed, painted=False)
        self.journeys = self.attach("journeys", journeys)
        self.stages = {
            "triage": self.add_room("triage", params.nurses, "triage_time"),
            "doctor": self.add_room("doctor", params.doctors, "doctor_time", "urgency"),
            "x-ray": self.add_room("x-ray", params.radiographers, "xray_time", "urgency"),
            "exit": self.journeys.add_exit(building.EXIT, name="exit"),
        }
        triage, doctor, xray, self.exit = self.stages.values()
        visit = JourneyDescription(list(self.stages.values()))
        after_doctor = {True: xray, False: self.exit}
        for stage, transition in [
            (triage, Transition.create_fixed_transition(doctor)),
            (doctor, Transition.create_column_transition("needs_xray", after_doctor)),
            (xray, Transition.create_fixed_transition(self.exit)),
        ]:
            visit.set_transition_for_stage(stage, transition)
        self.visit = self.journeys.add_journey(visit)
        for stage in self.stages.values():
            self.journeys.stage(stage).on_enter(self.note_start)
        self.journeys.on_exit(self.discharge)
        self.arrived = self.treated = self.gave_up = 0
        self.total_stay = 0.0  # summed over the patients who were treated

    def add_room(self, name: str, staff: int, duration: str, priority: int | str = 0) -> int:
        resource, desk = self.add_resource(name, staff), building.DESKS[name]
        stage = self.journeys.add_service(resource, duration, desk, priority=priority, name=name)
        self.journeys.stage(stage).on_serve(self.call_in)
        return stage

    def populate(self) -> None:
        if any(self.cast.values()):
            self.expect_next()

    def expect_next(self) -> None:
        gap = self.random.stream("arrivals").exponential(60 / self.params.arrivals)
        self.schedule(gap, self.admit)

    def admit(self) -> None:
        """All that is random about a case is drawn now, so that staffing changes none of it."""
        params, random, cast = self.params, self.random.stream("cases"), self.cast
        pick = random.integer(0, sum(cast.values()))
        kind = next(role for role, share in cast.items() if (pick := pick - share) < 0)
        ids = self.patients.add(
            kind,
            at=building.ENTRANCE,
            wake=params.patience,
            arrived=self.now,
            urgency=URGENT if random.chance(params.urgent) else ROUTINE,
            needs_xray=random.chance(params.xray),
            triage_time=random.exponential(params.triage_time),
            doctor_time=random.exponential(params.doctor_time),
            xray_time=random.exponential(params.xray_time),
        )
        self.arrived += 1
        self.log("arrivals", patient=int(ids[0]))
        self.journeys.start(ids, self.visit)
        self.expect_next()

    def note_start(self, id: int, stage: Any) -> None:
        patient = self.patients.get(id)
        patient.set_out, patient.called = self.now, False

    def call_in(self, id: int, stage: Any) -> None:
        patient = self.patients.get(id)
        patient.called = True
        if stage.name == "doctor":
            patient.seen = True
        urgent = patient.urgency == URGENT
        self.log("waits", patient=id, room=stage.name, urgent=urgent, wait=stage.wait_of(id))

    def send_home(self, id: int) -> None:
        patient = self.patients.get(id) if id in self.patients else None
        if patient is not None and not patient.seen and patient.stage != self.exit:
            self.journeys.switch(id, self.visit, self.exit)

    def discharge(self, id: int, stage: Any) -> None:
        patient = self.patients.get(id)
        stay = self.now - patient.arrived
        self.log("departures", patient=id, treated=patient.seen, stay=stay)
        if patient.seen:
            self.treated += 1
            self.total_stay += stay
        else:
            self.gave_up += 1

    def metrics(self) -> dict[str, float]:
        rooms = {name: self.journeys.stage(self.stages[name]).resource for name in building.ROOMS}
        doctors = rooms["doctor"].statistics()
        return {
            "waiting_triage": rooms["triage"].queue_length,
            "waiting_doctor": rooms["doctor"].queue_length,
            "waiting_xray": rooms["x-ray"].queue_length,
            "arrived": self.arrived,
            "treated": self.treated,
            "gave_up": self.gave_up,
            "mean_stay": self.total_stay / self.treated if self.treated else math.nan,
            "doctor_wait": doctors["mean_wait"],
            "doctor_queue": doctors["mean_queue"],
            "doctor_utilisation": doctors["utilisation"],
        }

    def paint_population(self, canvas: sc.Canvas, population: sc.Population) -> None:
        picture.paint(self, canvas)
