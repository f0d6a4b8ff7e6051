name: meadow predator
critter: {species: predator, offense: 2, size: 40, energy: 20000, posture: 60}
include: ../../critters/predator.yaml
tree:
  selector:
    - name: A giant mostly dozes
      when: size > 9 and (energy < 9000 or random(100) > 0)
      do: wait
    - use: predator
