format: 1
name: bird
description: Each bird steers towards its neighbours, flies their way, and avoids those that come too close.
blackboard:
  pos: {type: vec2}
  vel: {type: vec2, default: [1, 0]}
  sight: 5.0
tree:
  sequence:
    - name: Steer
      set: >-
        vel += (0.03 * sum(offset(pos, other.pos) for other in near(sight))
        + 0.05 * sum(other.vel for other in near(sight))
        - 0.015 * sum(offset(pos, other.pos) for other in near(sight) if distance(pos, other.pos) < 1))
        / max(count(near(sight)), 1)
    - name: Fly
      set: vel = normalized(vel); pos += vel
