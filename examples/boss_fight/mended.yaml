# boss.yaml with its three mistakes mended. Prove it: bt-critters verify mended.scenario.yaml
format: 1
name: warden
description: Duels, summons minions, shields itself when hurt, and rages near the end.

blackboard:
  health: 100
  distance: 10.0
  poise: 100
  phase: duel
  minions: 0
  invulnerable: false

subtrees:
  strike:
    params: [move, windup]
    tree:
      sequence:
        - do: telegraph(move)
        - wait: windup
        - do: swing(move)

tree:
  reactive_selector:
    - name: Dead
      when: health <= 0
      do: collapse
    - name: Stagger
      when: poise <= 0
      sequence:
        - do: reel
        - wait: 2
    - name: Fight
      switch: phase
      cases:
        duel:
          reactive_selector:
            - name: Enrage
              when: health < 40
              sequence:
                - do: roar
                - set: phase = 'rage'
            - name: Shield
              when: health < 70
              cooldown: 30
              child:
                name: Hold the shield
                sequence:
                  - set: invulnerable = true
                  - do: raise_shield
                  - wait: 4
                # As the last step of the sequence, this was skipped whenever the shield was cut short.
                finally: {set: invulnerable = false}
            - name: Summon
              when: minions == 0
              cooldown: 20
              child:
                sequence:
                  - do: summon
                  - {name: Recover, wait: 1.5}
                  # This ends the branch's own guard, so it must come last.
                  - set: minions = 3
            - name: Melee
              when: distance < 3
              round_robin:
                - use: strike('slash', 0.5)
                - use: strike('thrust', 1)
            - do: approach
        rage:
          reactive_selector:
            - name: Calm down
              # With `health > 30`, this and Enrage both held from 31 to 39.
              when: health > 60
              sequence:
                - do: pant
                - set: phase = 'duel'
            - name: Slam
              when: distance < 6
              cooldown: 5
              child: {use: "strike('slam', 2)"}
            - do: charge
