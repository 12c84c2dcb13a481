from swarmcore.model.native.operation import Operation

OPERATIONS: dict[str, Operation]
