format: 1
tree: villager.yaml

promises:
  - name: Never eats bread that it does not have
    always: bread >= 0
  - name: Its needs stay in range
    always: 0 <= hunger <= 1 and 0 <= tiredness <= 1 and 0 <= loneliness <= 1
  - name: Can get some sleep
    possibly: succeeded('Sleep')

scenarios:
  - name: Eats when hunger is the greatest need
    set: {hunger: 0.8}
    steps:
      - ticks: 3
        expect: {nodes: {Eat: success}, variables: {bread: 0, hunger: 0}}

  - name: Farms when it is hungry and has no bread
    set: {hunger: 0.9, bread: 0}
    steps:
      - expect: {nodes: {Eat: failure, Farm: running}}
      - ticks: 5
        expect: {nodes: {Eat: running}, variables: {bread: 1}}

  - name: Keeps farming until another need wins by the margin
    steps:
      - expect: {nodes: {Farm: running}}
      - set: {loneliness: 0.55}
        expect: {nodes: {Farm: running, Chat: idle}}
      - set: {loneliness: 0.9}
        expect: {nodes: {Farm: idle, Chat: running}}
      - ticks: 3
        expect: {variables: {loneliness: 0}}

  - name: Sleeps for eight hours
    set: {tiredness: 1, hunger: 0}
    steps:
      - ticks: 9
        expect: {nodes: {Sleep: success}, variables: {tiredness: 0}}
