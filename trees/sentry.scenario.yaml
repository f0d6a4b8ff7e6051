format: 1
tree: sentry.yaml
values: {nearest_intruder: null}
inputs: {nearest_intruder: any}

promises:
  - name: Never fires more than it holds
    always: 0 <= ammo <= 2
  - name: Engages only an intruder
    never: running('Engage') and intruder == null
  - name: Can answer an alarm
    possibly: succeeded('Assist')

scenarios:
  - name: Raises the alarm, fires, and reloads when empty
    values:
      nearest_intruder: {position: [3.0, 4.0]}
    steps:
      - ticks: 3
        expect:
          actions: [shoot, shoot, reload]
          variables: {ammo: 2}
      - values: {nearest_intruder: null}
        expect: {nodes: {Engage: failure, Watch: success}}

  - name: Answers another sentry's alarm until it lapses
    answers: {search: running}
    steps:
      - send: alarm([8, 1])
        ticks: 10
        expect:
          actions:
            - run_to([8, 1])
            - search
      - expect: {halted: [search], nodes: {Assist: failure, Watch: success}}

  - name: Finds something else to do if it cannot look around
    answers: {look_around: failure}
    steps:
      - ticks: 5
        expect: {status: success, nodes: {"do: stretch": success}}
