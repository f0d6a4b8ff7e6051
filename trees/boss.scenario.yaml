format: 1
tree: boss.yaml
inputs: {health: [0, 1]}

promises:
  - name: Holds its shield only in that phase
    never: running('Hold the shield') and phase != 'shielded'
  - name: Can breathe fire
    possibly: succeeded('Special')

scenarios:
  - name: Taunts once, then takes its attacks in turn
    steps:
      - ticks: 7
        expect: {actions: [taunt, swipe, stomp, swipe]}

  - name: Shields itself at half health, until its minions are dead
    set: {health: 0.4}
    answers: {shield: running}
    steps:
      - until: shield
        expect: {actions: [summon(0), summon(1), summon(2), shield], variables: {phase: shielded}}
      - send: [minion_died, minion_died]
        ticks: 5
        never: phase == 'enraged'
        expect: {variables: {minions: 1}}
      - send: minion_died
        expect: {halted: [shield], variables: {phase: enraged}}

  - name: Winds up its special attack, and uses the others while that cools down
    set: {phase: enraged}
    steps:
      - expect: {status: running, actions: []}
      - ticks: 3
        expect: {actions: [breathe_fire, stomp, swipe]}

  - name: Gets no free stomp from a change of phase
    steps:
      - until: stomp
      - set: {phase: enraged}
        ticks: 10
        never: stomp
