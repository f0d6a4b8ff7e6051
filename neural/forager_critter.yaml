format: 1
name: learned_forager
description: The evolved forager, behind a written rule that makes it breed.
critter: {}
tree:
  reactive_selector:
    - name: Breed
      when: energy > 900
      do: bud
    - name: Forage
      brain: forager_brain.yaml
      choose:
        - do: eat
        - do: forward
        - do: left
        - do: right
        - do: grow
        - do: wait
