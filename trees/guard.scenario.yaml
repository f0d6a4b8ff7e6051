format: 1
tree: guard.yaml
inputs: {health: [0, 100], enemy_distance: [0, 200]}

promises:
  - name: Stays on the route
    always: 0 <= waypoint <= 3
  - name: Fights only what is near
    never: running('Fight') and enemy_distance >= 10
  - name: Fights while badly hurt only if it cannot get away
    never: running('Fight') and health < 20 and not failed('Survive')
  - name: Can finish a leg of its patrol
    possibly: succeeded('Patrol')

scenarios:
  - name: Walks to a waypoint, waits, and picks the next
    answers: {walk_to: [running, success]}
    steps:
      - ticks: 2
        expect: {status: running, actions: [walk_to(0)]}
      - ticks: 5
        expect: {status: success, actions: [], variables: {waypoint: 1}}
      - expect: {actions: [walk_to(1)]}

  - name: Breaks off the patrol to fight, and blocks between blows
    answers: {walk_to: running}
    steps:
      - expect: {actions: [walk_to]}
      - set: {enemy_distance: 4}
        expect: {halted: [walk_to], actions: [attack], nodes: {Fight: success, Patrol: idle}}
      - ticks: 3
        expect: {actions: [block, block, attack]}

  - name: Flees when badly hurt, and goes on healing past the threshold
    set: {health: 10, enemy_distance: 4}
    answers:
      heal:
        - {answer: running, set: {health: 60}}
        - {answer: success, set: {health: 100}}
    steps:
      - expect:
          status: [running, success]
          actions: [flee(speed=2), heal]
          variables: {health: 100}
