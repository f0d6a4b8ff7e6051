format: 1
tree: boss.yaml
inputs: {health: [0, 1]}

promises:
  - name: Holds its shield only in that phase
    never: running('Hold the shield') and phase != 'shielded'
  - name: Never holds its shield for over half a minute
    whenever: running('Hold the shield')
    within: 31
    then: "false"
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
    values: {minions_alive: 3}
    steps:
      - expect: {variables: {phase: shielded}}
      - ticks: 5
        expect: {actions: [summon(0), summon(1), summon(2), shield]}
      - values: {minions_alive: 0}
        expect: {halted: [shield], variables: {phase: enraged}}

  - name: Winds up its special attack, and swipes while that cools down
    set: {phase: enraged}
    steps:
      - expect: {status: running, actions: []}
      - ticks: 3
        expect: {actions: [breathe_fire, swipe, swipe]}
