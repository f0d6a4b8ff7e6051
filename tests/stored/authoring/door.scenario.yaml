format: 1
tree: door.yaml
context: {reach: 2}
values: {distance: 1}

scenarios:
  - name: Pushes the door
    seed: 1
    dt: 0.5
    set: {open: false}
    answers: {push: [running, {answer: running, set: {open: true}}]}
    steps:
      - ticks: 2
        expect: {status: running, actions: [push(force=2)], variables: {open: true}, nodes: {Enter: running}}
      - {halt: true, ticks: 0, expect: {halted: [push]}}
