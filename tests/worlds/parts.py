"""Modules that several tests use."""

import bt_critters as bt


class Logged(bt.Module):
    """Notes each call of a hook in `log`."""

    def __init__(self, name, log, version=(1, 0, 0), needs=None, **hooks):
        self.name, self.log, self.version, self.dependencies = name, log, version, needs or {}
        self.hooks = hooks

    def note(self, hook):
        self.log.append(f"{self.name}.{hook}")
        self.hooks.get(hook, lambda: None)()

    def initialize(self):
        self.note("initialize")

    def think(self):
        self.note("think")

    def act(self):
        self.note("act")

    def shutdown(self):
        self.note("shutdown")


class Energy(bt.Module):
    version = (2, 8, 0)
    level = 20

    @bt.sensor
    def stored(self):
        return self.level


class Legs(bt.Module):
    dependencies = {"Energy": (2, 7, 4)}
    position = 0
    stops = 0

    def initialize(self):
        self.energy = self.references["Energy"]

    @bt.action
    def walk(self, distance):
        self.position += distance
        self.energy.level -= distance

    @bt.action
    def run(self, steps):
        try:
            for _ in range(steps):
                self.position += 10
                yield
        finally:
            self.stops += 1

    @bt.action
    class Hop(bt.Action):
        def start(self, agent):
            self.left = 3

        def update(self, agent):
            agent.context["Legs"].position += 100
            self.left -= 1
            return bt.RUNNING if self.left else bt.SUCCESS

        def halt(self, agent):
            agent.context["Legs"].stops += 1


def world_of(*actors, **options):
    world = bt.World(**{"seed": 1} | options)
    for actor in actors:
        world.add(actor)
    return world
