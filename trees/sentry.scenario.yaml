format: 1
tree: sentry.yaml
values: {nearest_intruder: null}

scenarios:
  - name: Raises the alarm, fires, and reloads when empty
    values:
      nearest_intruder: {position: [3.0, 4.0]}
    steps:
      - ticks: 3
        expect:
          actions: [shoot, shoot, reload]
          variables: {ammo: 2, shared.last_seen: [3, 4], shared.alarm_until: 13}

  - name: Answers another sentry's alarm until it lapses
    set: {shared.alarm_until: 3, shared.last_seen: [8, 1]}
    answers: {search: running}
    steps:
      - ticks: 2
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
