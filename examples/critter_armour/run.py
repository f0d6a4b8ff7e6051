"""One critter attacks another three times over: both bare, then against a shell, then with claws."""

from pathlib import Path

import bt_critters as bt


class Combat(bt.Feature):
    offense = 0
    defense = 0

    @classmethod
    def recalculate(cls, actor, parts):
        actor.set_bonus(
            offense=sum(part.offense for part in parts), defense=sum(part.defense for part in parts)
        )


catalogue = bt.Catalogue.load(Path(__file__).with_name("armour.yaml"), [Combat])


def fight(attacker_gets=None, defender_gets=None):
    world = bt.CritterWorld(9, 9, seed=1, manna=False, mutation=False)
    attacker = world.add_critter(bt.loads("critter: {energy: 400}\ntree: {do: attack}"), 4, 4)
    defender = world.add_critter(bt.loads("critter: {energy: 400}\ntree: {do: wait}"), 4, 6)
    for critter, design in ((attacker, attacker_gets), (defender, defender_gets)):
        if design:
            critter.add(bt.Components(catalogue, cargo=[design])).install(design)
    world.step()
    print(f"offense {attacker.offense} against defense {defender.defense}: energy left {defender.energy}")


fight()
fight(defender_gets="thick_shell")
fight(attacker_gets="claws")
