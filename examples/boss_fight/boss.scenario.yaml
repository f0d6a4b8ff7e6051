format: 1
tree: boss.yaml
inputs: {health: [0, 100], distance: [0, 50], poise: [0, 100]}

promises:
  - name: Is invulnerable only behind its shield
    never: invulnerable and not running('Hold the shield')
