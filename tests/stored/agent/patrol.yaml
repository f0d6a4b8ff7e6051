format: 1
blackboard: {shots: 0, route: [2, 4, 3]}
shared: {laps: 0}
subtrees:
  visit:
    params: [distance]
    tree: {timeout: 5, child: {do: walk(distance)}}
tree:
  reactive_selector:
    - cooldown: 9
      child: {set: shots += random(9)}
    - sequence:
        - set: shared.laps += 1
        - for_each: stop in route
          child: {use: visit(stop + random(2))}
