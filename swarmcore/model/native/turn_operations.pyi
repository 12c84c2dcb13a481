from swarmcore.model.native.operation import Operation

OPERATIONS: dict[str, Operation]

def restore_roll(engine: object, kind: object, roll: object, checked: bool) -> None: ...
