from swarmcore.model.native.operation import Operation

OPERATIONS: dict[str, Operation]

def restore_id_list(engine: object, kind: object, old: tuple[object, bool]) -> None: ...
