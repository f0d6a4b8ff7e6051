# Phases: a `switch` on an enum is a state machine that halts the old state's action as it changes.
format: 1
name: boss
description: A boss that taunts once, rotates its attacks, shields itself at half health and then rages.

blackboard:
  health: 1.0
  minions: 0
  phase: {enum: [calm, shielded, enraged]}

events:
  minion_died: {}

tree:
  reactive_selector:
    # It counts every death, even two on one tick, and then fails so that the fight goes on.
    - name: Count minions
      force_failure:
        on: minion_died
        child: {when: minions > 0, set: minions -= 1}
    - switch: phase
      cases:
        calm:
          if: health < 0.5
          then: {set: phase = 'shielded'}
          else:
            sequence:
              - once: {do: taunt}
              - round_robin:
                  - do: swipe
                  - {cooldown: 12, key: stomp, child: {do: stomp}}
              - wait: 2
        shielded:
          sequence:
            - set: minions = 3
            - for_each: corner in range(3)
              child: {do: summon(corner)}
            - name: Hold the shield
              successes: 1
              parallel:
                - do: shield
                - wait_until: minions == 0
                - wait: 30
            - set: phase = 'enraged'
        enraged:
          selector:
            - name: Special
              cooldown: 8
              child:
                delay: 1
                child: {do: breathe_fire}
            # The key shares one timer with the calm phase, so a change of phase gives no free stomp.
            - {cooldown: 6, key: stomp, child: {do: stomp}}
            - do: swipe
