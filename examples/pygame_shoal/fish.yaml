format: 1
name: fish
blackboard:
  pos: {type: vec2}
  reef: {type: vec2}
  heading: {type: vec2, default: [1, 0]}
  speed: 0.0
  hunger: 0.0
  mood: cruising
shared:
  shark: {type: vec2}
tree:
  reactive_sequence:
    - set: pos += heading * speed * dt; hunger += dt
    - reactive_selector:
        - name: Flee
          when: distance(pos, shared.shark) < (130 if mood == 'fleeing' else 70)
          set: mood = 'fleeing'; speed = 220; heading = normalized(offset(shared.shark, pos))
        - name: Feed
          sequence:
            - check: hunger > 20
            - set: mood = 'hungry'; speed = 80; heading = normalized(offset(pos, reef))
            - wait_until: distance(pos, reef) < 60
            - set: mood = 'feeding'; speed = 8
            - wait: random(1, 3)
            - set: hunger = 0
        - name: Cruise
          sequence:
            - set: mood = 'cruising'; speed = 45
            - set: heading = normalized(heading + vec2(random(-0.7, 0.7), random(-0.7, 0.7)))
            - wait: random(0.2, 1)
