format: 1
description: A critter that finds food by smell. It may grow to hold more, but then costs more to run.
inputs:
  food_ahead: nearby(0) < -1
  scent_ahead: smell > 0 and smell % 10 == 0
  scent_left: smell % 10 == 1
  scent_far: smell < 0 or smell > 100
  fullness: energy / (500 * size)
  bulk: size / 2
outputs: [eat, forward, left, right, grow, wait]
fitness:
  world: [{food: 0}, {food: 0.01}, {food: 0.002, food_amount: 2000}]
  critters: 3
  steps: 700
  trials: 1
generations: 40
seed: 1
