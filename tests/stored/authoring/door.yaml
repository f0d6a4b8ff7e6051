format: 1
name: door

blackboard:
  open: false  # for the host

tree:
  name: Enter
  sequence:
    - check: distance() < context.reach
    - do: push(force=2)
