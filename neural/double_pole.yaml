format: 1
description: Balance two poles of different lengths on one cart for 100,000 steps, about 33 minutes.
inputs: [position, speed, long_angle, long_spin, short_angle, short_spin]
outputs: [force]
fitness: {task: double_pole}
target: 100000
generations: 300
