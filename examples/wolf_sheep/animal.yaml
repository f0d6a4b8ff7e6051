format: 1
name: animal
# Sheep and wolves share this tree. Each species has its own leaves and its own group.
blackboard: {cell: 0, energy: 0.0}
shared: {gain_from_food: 4.0, birth_chance: 0.04}
tree:
  sequence:
    - set: energy -= 1
    - name: Feed or roam
      selector:
        - sequence:
            - do: feed
            - set: energy += shared.gain_from_food
        - do: roam
    - name: Live or die
      selector:
        - when: energy < 0
          do: die
        - when: random() < shared.birth_chance
          sequence:
            - set: energy /= 2
            - do: give_birth(cell, energy)
        - success
