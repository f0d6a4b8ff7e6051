format: 1
tree: fetch.yaml
values:
  detect: {x: 1.2, y: 0.4}
inputs: {battery: [0, 100], detect: any}

promises:
  - name: Never grasps at nothing
    never: "running('do: grasp(target)') and target == null"
  - name: Works on a low battery only if it cannot reach its dock
    never: running('Task') and battery < 15 and not failed('Charge')
  - name: Can deliver
    possibly: succeeded('Fetch')

scenarios:
  - name: Fetches the item when nothing goes wrong
    steps:
      - expect:
          status: success
          actions: [navigate('shelf'), grasp, navigate('table'), release]

  - name: Tries each recovery in turn, then calls for help
    answers: {navigate: failure}
    steps:
      - expect:
          status: [running, running, failure]
          actions: [navigate, clear_costmap, navigate, back_up(metres=0.3), navigate, spin, call_for_help('cup')]

  - name: Stops a drive that takes over a minute
    answers: {navigate: running}
    dt: 10
    steps:
      - ticks: 6
        expect: {halted: []}
      - expect: {halted: [navigate('shelf')], actions: [navigate, clear_costmap]}

  - name: Recovers on the way to the table without picking the item up again
    answers: {navigate: [success, failure, failure, failure, success]}
    steps:
      - expect: {actions: [navigate, grasp, navigate, clear_costmap]}
      - ticks: 3
        expect: {status: success, actions: [navigate, back_up, navigate, spin, navigate, release]}

  - name: Looks again when it does not see the item
    steps:
      - values: {detect: null}
        expect: {status: running, actions: [navigate]}
      - values: {detect: {x: 1.0, y: 0.0}}
        expect: {status: success, actions: [grasp, navigate, release]}

  - name: Charges, then carries on with the delivery
    answers: {navigate: [success, running, success]}
    steps:
      - expect: {actions: [navigate('shelf'), grasp, navigate('table')]}
      - set: {battery: 10}
        expect: {halted: [navigate('table')], actions: [navigate('dock')]}
      - set: {battery: 95}
        expect: {nodes: {Charge: success}}
      - expect: {status: success, actions: [navigate('table'), release]}
