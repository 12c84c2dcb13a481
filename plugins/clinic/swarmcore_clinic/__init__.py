"""A walk-in clinic, run by events alone."""

import swarmcore as sc
from swarmcore_clinic.patients import Attending, Case, Patient
from swarmcore_clinic.world import Clinic

__all__ = ["Attending", "Case", "Clinic", "Patient"]


@sc.hookimpl
def swarmcore_register(registry: sc.Registry) -> None:
    registry.add_world("clinic", Clinic)
    registry.add_agent("patient", Patient)
