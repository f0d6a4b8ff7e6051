format: 1
materials: [steel, copper]

templates:
  drill:
    description: Digs ore. A stronger one is heavier, dearer, and needs longer to cool.
    properties:
      power: {default: 2, min: 1, max: 10, step: 1, units: kW}
      cooled: false
    figures:
      heat: power * (1 if cooled else 2)
    mass: 10 * power + (15 if cooled else 0)
    costs:
      research: 2 * power
      build: mass / 5
      materials:
        steel: mass / 2
        copper: 4 if cooled else 0
    attributes:
      Digging: {ore_per_bite: 4 * power, cooling_time: heat / 2}

  wheels:
    mass: 8
    attributes:
      speed: 2

designs:
  deep_drill:
    template: drill
    values: {power: 5, cooled: true}
  wheels:
    researched: true
