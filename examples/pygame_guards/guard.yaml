name: guard
shared:
  alarm_at: null
  alarm_until: 0.0
blackboard:
  last_seen: null
  waypoint: 0
  mood: patrol  # for the host, which colours the guard
tree:
  reactive_selector:
    - name: Flee
      sequence:  # `check` is tested only on entry, so the guard rests until fully healed.
        - check: context.health < 30
        - set: mood = 'flee'; last_seen = null
        - do: walk_to(context.route[0], speed=140)
        - do: heal
    - name: Chase
      when: sees_player()
      reactive_sequence:
        # A copy, as the player's own vector would go on moving.
        - set: mood = 'chase'; last_seen = vector(context.player.position)
        - set: shared.alarm_at = last_seen; shared.alarm_until = now + 3
        - reactive_selector:
            - when: distance(context.position, last_seen) < 24
              cooldown: 0.8
              child: {do: scuffle}
            - do: walk_to(last_seen, speed=95)
    - name: Search
      when: last_seen is not null
      sequence:
        - set: mood = 'search'
        - do: walk_to(last_seen, speed=95)
        - repeat: 2
          child:
            sequence:
              - set: last_seen += vector(random(-40, 40), random(-40, 40))
              - do: walk_to(last_seen, speed=60)
              - wait: random(0.2, 0.6)
        - set: last_seen = null
    - name: Answer the alarm
      when: now < shared.alarm_until
      sequence:
        - set: mood = 'alarm'
        - do: walk_to(shared.alarm_at, speed=80)
    - name: Patrol
      sequence:
        - set: mood = 'patrol'
        - do: walk_to(context.route[waypoint], speed=50)
        - wait: 0.5
        - set: waypoint = (waypoint + 1) % len(context.route)
