name: eat-and-bud
description: Stays put until food is beside it, eats it, and steps onto its hex. Buds when nearly full.
critter: {species: eat-and-bud}
tree:
  selector:
    - name: Eat, then step there
      sequence:
        - do: eat
        - do: forward
    - name: Food on the right
      when: nearby(1) < -1 or nearby(2) < -1 or nearby(3) < -1
      do: right
    - name: Food on the left
      when: nearby(4) < -1 or nearby(5) < -1
      do: left
    - name: Grow enough to afford a bud
      when: size == 1 and energy > 200
      do: grow
    - name: Bud where there is room
      when: energy >= 500 * size - 100
      selector:
        - do: bud
        - do: right
