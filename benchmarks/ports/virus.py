"""A virus on a random network of computers, which a scan may clean and may also make immune."""

from enum import IntEnum

import swarmcore as sc


class Status(IntEnum):
    SUSCEPTIBLE = 0
    INFECTED = 1
    RESISTANT = 2


class Machine(sc.State):
    status: int = sc.visible(Status.SUSCEPTIBLE)


class Wire(sc.LinkActions[Machine]):
    @sc.action
    def status(self, me: Machine) -> int:
        return me.status

    @sc.action
    def attack(self, me: Machine, peer: sc.Neighbor) -> None:
        if me.random.chance(me.world.params.spread):
            # Another's column can only be added to. In turn, nobody else adds at the same time.
            me.add(peer, status=Status.INFECTED - peer.status)

    @sc.action
    def scan(self, me: Machine) -> None:
        params = me.world.params
        if not me.random.chance(params.scan):
            return
        if me.random.chance(params.cure):
            me.status = Status.SUSCEPTIBLE
            if me.random.chance(params.immunity):
                me.status = Status.RESISTANT


class Node(sc.Agent[Wire]):
    def update(self, actions: Wire) -> None:
        if actions.status() != Status.INFECTED:
            return
        for peer in actions.out_neighbors():
            if peer.status == Status.SUSCEPTIBLE:
                actions.attack(peer)
        actions.scan()


class Virus(sc.World):
    class Params(sc.Params):
        nodes: int = 2000
        degree: int = 3
        outbreak: int = 20
        spread: float = sc.Field(0.4, description="The chance of infecting a peer in a step")
        scan: float = sc.Field(0.4, description="The chance of a scan in a step")
        cure: float = sc.Field(0.3, description="The chance that a scan removes the virus")
        immunity: float = sc.Field(0.5, description="The chance that a cure lasts")

    def setup(self) -> None:
        self.nodes = self.add_population("nodes", Wire, order="in_turn")
        self.cables = self.add_links("cables")

    def populate(self) -> None:
        params = self.params
        self.nodes.add(Node, params.outbreak, status=Status.INFECTED)
        self.nodes.add(Node, params.nodes - params.outbreak)
        graph = sc.Graph.uniform(params.nodes, params.degree, self.random.stream("cables"))
        self.cables.add(*self.nodes.ids[graph.edges.T])

    def metrics(self) -> dict[str, float]:
        column = self.nodes["status"]
        return {status.name.lower(): self.nodes.count(column == status) for status in Status}
