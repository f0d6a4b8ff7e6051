format: 1
name: villager
blackboard: {load: 0}
tree:
  sequence:
    - name: Fetch water
      sequence:
        - do: walk_to('well')
        - timeout: 10
          child: {do: draw_water}
        - set: load = 1
    - name: Bring it home
      sequence:
        - do: walk_to('home')
        - do: pour(load)
        - set: load = 0
