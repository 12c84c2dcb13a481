"""Testing worlds and agents, with any test runner or none."""

from swarmcore.testing.checker import check_world
from swarmcore.testing.report import CheckError, Finding, Report
from swarmcore.testing.scene import Scene

__all__ = ["CheckError", "Finding", "Report", "Scene", "check_world"]
