name: predator
description: Hunts any critter that has a posture and is no larger than itself, and eats what it kills.
critter: {species: predator, offense: 2, posture: 60}
subtrees:
  is_prey:
    params: [seen]          # an appearance: size * 1000 + posture * 10 + direction
    check: 1000 < seen < 1000 * (size + 1) and seen % 1000 >= 10
tree:
  selector:
    - name: Grow up
      when: size < 3 and energy > 120 * size
      sequence:
        - set: posture = 60
        - do: grow
    - name: Breed
      when: energy > 1300
      do: bud
    - name: Feed
      when: energy < 1450
      do: eat
    - name: Strike
      when: 30 < energy < 1450
      sequence:
        - use: is_prey(ahead(1))
        - do: attack
    - name: Lie in wait
      when: size < 3 or energy < 150
      do: wait
    - name: Turn to prey
      sequence:
        - use: is_prey(nearby(5))
        - do: left
    - name: Prowl
      selector:
        - do: forward
        - do: right
