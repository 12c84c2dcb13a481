from swarmcore.translating import Operation

AHEAD: int
ON_EDGE: int
BY_ROAD: int
OPERATIONS: dict[str, Operation]
