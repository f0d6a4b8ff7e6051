# Phases: a `switch` is a state machine that halts the old state's action as it changes.
format: 1
name: boss
description: A boss that taunts once, rotates its attacks, shields itself at half health and then rages.

blackboard:
  health: 1.0
  phase: calm

tree:
  switch: phase
  cases:
    calm:
      if: health < 0.5
      then: {set: phase = 'shielded'}
      else:
        sequence:
          - once: {do: taunt}
          - round_robin:
              - do: swipe
              - do: stomp
          - wait: 2
    shielded:
      sequence:
        - for_each: corner in range(3)
          child: {do: summon(corner)}
        - name: Hold the shield
          successes: 1
          parallel:
            - do: shield
            - wait_until: minions_alive() == 0
            - wait: 30
        - set: phase = 'enraged'
    enraged:
      selector:
        - name: Special
          cooldown: 8
          child:
            delay: 1
            child: {do: breathe_fire}
        - do: swipe
