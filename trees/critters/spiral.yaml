name: spiral
description: Walks an ever wider spiral that leaves out no hex, and eats only what lies in its path.
critter: {species: spiral}
blackboard:
  sides: 0                  # finished so far
  steps: 0                  # along this side
tree:
  selector:
    - name: Rest
      when: energy <= 4 * size
      do: wait
    - name: Turn the corner
      # On lap k each side has k steps, except the second, which has one fewer.
      when: steps >= sides / 6 + (0 if sides % 6 == 1 else 1)
      sequence:
        - set: sides += 1; steps = 0
        - do: right
    - name: Eat what is in the way
      when: energy < 490 * size
      do: eat
    - name: Walk
      sequence:
        - do: forward
        - set: steps += 1
    - name: Blocked, so start again
      sequence:
        - set: sides = 0; steps = 0
        - do: right
