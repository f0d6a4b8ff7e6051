name: miner
tree:
  selector:
    - do: Components.install('deep_drill')
    - when: Components.ore_per_bite > 0
      do: Hands.drill
    - do: Hands.dig
