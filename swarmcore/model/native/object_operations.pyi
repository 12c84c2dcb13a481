from swarmcore.model.native.operation import Operation

NUMPY_NUMBERS: frozenset[type]
READING: frozenset[str]
CHANGING: frozenset[str]
OPERATIONS: dict[str, Operation]

def put_bytes(address: int, old: bytes) -> None: ...
def refill(container: object, old: object) -> None: ...
def take_out(container: set[object], value: object, fill: int) -> None: ...
