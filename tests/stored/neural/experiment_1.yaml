format: 1
inputs: [a]
outputs: [y]
fitness:
  examples: [[0, 1], [1, 0]]
population: 4
generations: 2
