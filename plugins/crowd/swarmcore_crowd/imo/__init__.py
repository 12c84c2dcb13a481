"""The IMO's verification tests 1 to 11: their scenario files, and how each is judged.

Our description of the tests is second-hand, so a pass is no claim of conformity with the circular.
"""

from swarmcore_crowd.imo.cases import CASES, FOLDER, files_of

__all__ = ["CASES", "FOLDER", "files_of"]
