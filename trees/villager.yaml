# Utility: each need has a score, and the highest runs. It needs no leaves.
# Run it: bt-critters run villager.yaml --steps 60
format: 1
name: villager
description: Eats, sleeps, farms or chats, whichever it wants most.

blackboard:
  hunger: 0.2
  tiredness: 0.1
  loneliness: 0.0
  bread: 1

tree:
  parallel:
    - repeat: forever
      child:
        name: Needs grow
        set: |
          hunger = min(1, hunger + 0.03 * dt)
          tiredness = min(1, tiredness + 0.02 * dt)
          loneliness = min(1, loneliness + 0.02 * dt)
    - name: Live
      repeat: forever
      child:
        # The margin keeps it from dithering between two needs with close scores.
        margin: 0.15
        utility:
          - name: Eat
            score: hunger
            when: bread > 0
            sequence:
              - {name: Chew, wait: 2}
              - set: bread -= 1; hunger = 0
          - name: Sleep
            score: tiredness ** 2
            sequence:
              - {name: Snore, wait: 8}
              - set: tiredness = 0
          - name: Farm
            score: 0.6 if bread == 0 else 0.3
            sequence:
              - {name: Hoe, wait: 4}
              - set: bread += 1
          - name: Chat
            score: 0.7 * loneliness
            sequence:
              - {name: Gossip, wait: 3}
              - set: loneliness = 0
