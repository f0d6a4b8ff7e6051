format: 1
tree: mended.yaml
inputs: {health: [0, 100], distance: [0, 50], poise: [0, 100]}

promises:
  - name: Is invulnerable only behind its shield
    never: invulnerable and not running('Hold the shield')
  - name: Can be hurt as soon as it staggers
    whenever: running('Stagger')
    then: not invulnerable
  - name: Can rage
    possibly: succeeded('Slam')
