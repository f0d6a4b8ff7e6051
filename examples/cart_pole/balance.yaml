format: 1
name: balance
blackboard:
  position: 0.0
  velocity: 0.0
  angle: 0.0
  spin: 0.0
  action: 0  # for the host
tree:
  reactive_selector:
    - name: Catch the pole
      when: abs(angle + 0.3 * spin) > 0.08
      set: action = angle + 0.3 * spin > 0
    - name: Drift back to the middle
      set: action = angle + 0.3 * spin + 0.02 * position + 0.06 * velocity > 0
