format: 1
name: soldier
description: Marches until it sees an enemy, fights the nearest and weakest, and looks where it last saw one.
blackboard:
  pos: {type: vec2}
  heading: {type: vec2, default: [1, 0]}
  team: 0
  health: 100
  target: {type: agent}
  last_seen: {type: vec2}
  remembers: false
events:
  hit: {amount: int, origin: vec2}
tree:
  reactive_sequence:
    - name: Take hits
      force_success:
        on: hit(amount, origin)
        child: {set: health -= amount; last_seen = origin; remembers = true}
    - check: health > 0
    - reactive_selector:
        - name: Fight
          sequence:
            - pick: target in near(5)
              where: target.team != team
              by: -distance(pos, target.pos) - target.health / 50
            - set: last_seen = target.pos; remembers = true
            - if: distance(pos, last_seen) > 2
              then: {set: "pos = towards(pos, last_seen, pace())"}
              else:
                force_success:
                  cooldown: 3
                  child: {send: "hit(blow(random()), pos)", to: target}
        - name: Search
          when: remembers
          set: pos = towards(pos, last_seen, pace()); remembers = pos != last_seen
        - name: March
          set: pos += heading * pace()
