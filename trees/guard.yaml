# Priorities: the first branch that applies wins on every tick, and halts the one it displaces.
# Run it: bt-critters run guard.yaml --leaves guard_leaves.py --steps 30
format: 1
name: guard
description: Patrols four waypoints, fights what comes near, and flees when badly hurt.

blackboard:
  health: 100
  enemy_distance: 99.0
  waypoint: 0

tree:
  reactive_selector:
    # A `check` at the head of a sequence is tested on entry only, so the guard heals in full.
    - name: Survive
      sequence:
        - check: health < 20
        - do: flee(speed=2)
        - do: heal
    # A `when` is tested on every tick, so the fight stops as soon as the enemy leaves.
    - name: Fight
      when: enemy_distance < 10
      reactive_selector:
        - cooldown: 3
          child: {do: attack}
        - do: block
    - name: Patrol
      sequence:
        - do: walk_to(waypoint)
        - wait: 5
        - set: waypoint = (waypoint + 1) % 4
