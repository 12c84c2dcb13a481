from typing import final

from swarmcore.model.engine import Engine, PopulationData

@final
class PeerIndex: ...

def peer_index(engine: Engine, population: PopulationData, name: object) -> PeerIndex: ...
