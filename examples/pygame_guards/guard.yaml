name: guard
events:
  alarm: {place: vec2}
blackboard:
  last_seen: {type: vec2}
  is_searching: false
  waypoint: 0
  mood: patrol  # for the host, which colours the guard
tree:
  reactive_selector:
    - name: Flee
      sequence:  # `check` is tested only on entry, so the guard rests until fully healed.
        - check: context.health < 30
        - set: mood = 'flee'; is_searching = false
        - do: walk_to(context.route[0], speed=140)
        - do: heal
    - name: Chase
      when: sees_player()
      sequence:
        - {send: alarm(context.player.position), to: shared}
        - reactive_sequence:
            - set: mood = 'chase'; last_seen = context.player.position; is_searching = true
            - reactive_selector:
                - when: distance(context.position, last_seen) < 24
                  cooldown: 0.8
                  child: {do: scuffle}
                - do: walk_to(last_seen, speed=95)
    - name: Search
      when: is_searching
      sequence:
        - set: mood = 'search'
        - do: walk_to(last_seen, speed=95)
        - repeat: 2
          child:
            sequence:
              - set: last_seen += vec2(random(-40, 40), random(-40, 40))
              - do: walk_to(last_seen, speed=60)
              - wait: random(0.2, 0.6)
        - set: is_searching = false
    - name: Answer the alarm
      on: alarm(place)
      restart: true
      child:
        sequence:
          - set: mood = 'alarm'
          - do: walk_to(place, speed=80)
    - name: Patrol
      sequence:
        - set: mood = 'patrol'
        - do: walk_to(context.route[waypoint], speed=50)
        - wait: 0.5
        - set: waypoint = (waypoint + 1) % len(context.route)
