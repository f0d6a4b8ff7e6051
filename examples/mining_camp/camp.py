"""The camp's modules, and the feature behind the `Digging` attribute."""

import bt_critters as bt


class Legs(bt.Module):
    """Walks along the one road, faster for any wheels and slower for its cargo."""

    dependencies = {"Components": (1, 0, 0)}
    position = 0.0

    @bt.action
    def walk_to(self, name):
        load = self.references["Components"]
        pace = (1 + load.totals["speed"]) / (1 + load.cargo_mass / 100)
        gap = self.world.actor(name)["Legs"].position - self.position
        if abs(gap) <= pace:
            self.position += gap
            return bt.SUCCESS
        self.position += pace if gap > 0 else -pace
        return bt.RUNNING


class Hands(bt.Module):
    dependencies = {"Components": (1, 0, 0)}

    @bt.action
    def dig(self):
        self.references["Components"].add_material("ore", 1)

    @bt.action
    def drill(self):
        """Use the first drill that is cool. Its heat is the drill's own, so it would travel with it."""
        for part in self.references["Components"].parts("Digging"):
            if not part.state["hot"]:
                self.references["Components"].add_material("ore", part.ore_per_bite)
                part.state["hot"] = True
                self.world.schedule("cool_down", after=part.cooling_time, component=part.component)
                return True
        return False


class Digging(bt.Feature):
    ore_per_bite: float
    cooling_time: float
    totals = ("ore_per_bite",)
    initial_state = {"hot": False}


@bt.processor
def cool_down(world, actor, component):
    component.state["hot"] = False
