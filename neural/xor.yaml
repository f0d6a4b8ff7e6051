format: 1
description: The smallest problem that needs a hidden neuron.
inputs: [a, b]
outputs: [xor]
fitness:
  examples:        # a, b, then the wanted output
    - [0, 0, 0]
    - [0, 1, 1]
    - [1, 0, 1]
    - [1, 1, 0]
target: 3.9        # 4 less the summed squared error
generations: 300
