name: forager
description: Follows its nose to food, and basks in the sun when it smells none.
critter: {species: forager, posture: 20}
blackboard:
  scent: -1
tree:
  selector:
    - name: Grow up
      when: size < 2 and energy > 150
      sequence:
        - set: posture = 20
        - do: grow
    - name: Breed
      when: energy > 850
      selector:
        - do: bud
        - do: right
    - do: eat
    - name: Follow the scent
      when: energy >= 30
      sequence:
        - set: scent = smell()
        - check: scent > 0
        # The last digit is the first move on the cheapest way to food.
        - switch: scent % 10
          cases:
            0: {do: forward}
            1: {do: left}
            2: {do: backward}
            3: {do: right}
    - name: Bask
      do: wait
