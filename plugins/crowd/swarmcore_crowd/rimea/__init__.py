"""The RiMEA verification cases: their scenario files, and how each is judged.

`python -m swarmcore_crowd.rimea` runs them. Our description of the cases is second-hand, so a pass
is no claim of conformity with the guideline.
"""

from swarmcore_crowd.rimea.cases import CASES, Case
from swarmcore_crowd.rimea.runner import FOLDER, CaseResult, CaseRunner, check_data, files_of

__all__ = ["CASES", "FOLDER", "Case", "CaseResult", "CaseRunner", "check_data", "files_of"]
