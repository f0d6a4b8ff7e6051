"""An engineer researches and builds a drill, a hauler carries it over, and a miner installs it."""

from pathlib import Path

import camp

import bt_critters as bt

world = bt.load_world(Path(__file__).with_name("world.yaml"), camp)
engineer, hauler, miner = (world.actor(name)["Components"] for name in ("engineer", "hauler", "miner"))
milestones = {
    "the drill is researched": lambda: engineer.researched("deep_drill"),
    "it is built": lambda: engineer.carries("deep_drill") or hauler.carries("deep_drill"),
    "the hauler has it": lambda: hauler.carries("deep_drill"),
    "the miner has installed it": lambda: miner.has("deep_drill"),
}
for news, has_happened in milestones.items():
    while not has_happened():
        world.step()
    print(f"step {world.step_count:2}: {news}")

steps_by_hand, ore_by_hand = world.step_count, miner.material("ore")
world.start()
with_drill = (miner.material("ore") - ore_by_hand) / (world.step_count - steps_by_hand)
print(f"ore per step: {ore_by_hand / steps_by_hand:.1f} by hand, {with_drill:.1f} with the drill")
