# bt-critters run examples/mining_camp/world.yaml --leaves examples/mining_camp/camp.py
format: 1
name: Mining camp
seed: 1
steps: 60
catalogue: parts.yaml

actors:
  engineer:
    modules:
      Components: {materials: {steel: 40, copper: 5}}
      Workshop: {research_rate: 2, build_rate: 2}
      Legs: {position: 0}
    tree:
      once:
        sequence:
          - do: Workshop.research('deep_drill')
          - do: Workshop.build('deep_drill')

  hauler:
    modules:
      Components: {installed: [wheels]}
      Legs: {position: 6}
    tree:
      sequence:
        - do: Legs.walk_to('engineer')
        - do: Components.take('deep_drill', 'engineer')
        - do: Legs.walk_to('miner')
        - do: Components.give('deep_drill', 'miner')

  miner:
    modules:
      Components:
      Legs: {position: 20}
      Hands:
    tree: miner.yaml
