"""Trees in an entity-component system: an agent is a component, and a processor ticks them. Needs esper."""

from dataclasses import dataclass, field
from pathlib import Path

import esper

import bt_critters as bt

PLACES = {"home": 0.0, "well": 6.0}


@dataclass
class Body:
    position: float = 0.0
    velocity: float = 0.0
    speed: float = 1.0


@dataclass
class Village:
    water: int = 0
    at_the_well: set[int] = field(default_factory=set)


# An agent's context is its entity. Leaves only set components, and other processors act on them.
def walk_to(agent, place):
    body = esper.component_for_entity(agent.context, Body)
    try:
        while abs(way := PLACES[place] - body.position) > 1e-9:
            body.velocity = max(-body.speed, min(way / agent.dt, body.speed))
            yield
    finally:
        body.velocity = 0.0


def draw_water(agent):
    """The well has one bucket. `finally` gives it back however this ends."""
    users = village().at_the_well
    while users:
        yield
    users.add(agent.context)
    try:
        full = agent.now + 2
        while agent.now < full:
            yield
    finally:
        users.remove(agent.context)


def pour(agent, load):
    village().water += load


def village():
    return esper.get_component(Village)[0][1]


@dataclass
class Mind:
    agent: bt.Agent


class Thinking(esper.Processor):
    """Ticks every Mind, and halts one whose entity or component has gone, so that its leaves clean up."""

    def __init__(self):
        self.ticked = {}

    def process(self, dt):
        agents = dict.fromkeys(mind.agent for _, mind in esper.get_component(Mind))
        for agent in self.ticked:
            if agent not in agents:
                agent.halt()
        self.ticked = agents
        for agent in agents:
            agent.tick(dt)


class Moving(esper.Processor):
    def process(self, dt):
        for _, body in esper.get_component(Body):
            body.position += body.velocity * dt


def build(villagers=3):
    leaves = {"walk_to": walk_to, "draw_water": draw_water, "pour": pour}
    tree = bt.load(Path(__file__).with_name("villager.yaml"), leaves)
    esper.create_entity(Village())
    for number in range(villagers):
        entity = esper.create_entity(Body(speed=1 + number / 2))
        esper.add_component(entity, Mind(tree.spawn(context=entity, seed=number)))
    esper.add_processor(Thinking(), priority=1)
    esper.add_processor(Moving())


if __name__ == "__main__":
    build()
    for _ in range(60 * 30):
        esper.process(1 / 30)
    print(f"The village has {village().water} buckets of water after a minute.")
