from swarmcore.model.native.operation import Operation

MATH_OPERATIONS: dict[str, Operation]
OPERATIONS: dict[str, Operation]
