format: 1
name: fish
blackboard:
  x: 0.0
  y: 0.0
  heading: 0.0
  speed: 0.0
  hunger: 0.0
  mood: cruising
shared: {shark_x: 0.0, shark_y: 0.0}
tree:
  reactive_selector:
    - name: Flee
      when: hypot(x - shared.shark_x, y - shared.shark_y) < (130 if mood == 'fleeing' else 70)
      set: mood = 'fleeing'; speed = 220; heading = atan2(y - shared.shark_y, x - shared.shark_x)
    - name: Feed
      sequence:
        - check: hunger > 20
        - set: mood = 'hungry'; speed = 80
        - do: swim_to_reef
        - set: mood = 'feeding'; speed = 8
        - wait: random(1, 3)
        - set: hunger = 0
    - name: Cruise
      sequence:
        - set: mood = 'cruising'; speed = 45; heading += random(-0.8, 0.8)
        - wait: random(0.2, 1)
