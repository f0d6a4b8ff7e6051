format: 1
name: forager
description: Evolved with seed 1, to a fitness of 2270.76.
inputs:
  food_ahead: nearby(0) < -1
  scent_ahead: smell > 0 and smell % 10 == 0
  scent_left: smell % 10 == 1
  scent_far: smell < 0 or smell > 100
  fullness: energy / (500 * size)
  bulk: size / 2
outputs:
  eat: {activation: identity, bias: -1.144}
  forward: {activation: identity, bias: 0.157}
  left: {activation: identity, bias: 0.725}
  right: {activation: identity, bias: 0.668}
  grow: {activation: identity, bias: -0.03}
  wait: {activation: identity, bias: -1.043}
hidden:
  h1: {activation: steep_tanh, bias: 0.249}
  h3: {activation: steep_tanh}
  h4: {activation: steep_tanh, bias: -0.136}
  h2: {activation: steep_tanh, bias: -0.223}
connections:
  food_ahead -> eat: 3.326
  scent_ahead -> eat: -3.572
  scent_left -> eat: 1.953
  scent_far -> eat: 0.014
  fullness -> eat: -0.291
  bulk -> eat: 2.632
  food_ahead -> forward: -2.856
  scent_ahead -> forward: 5.814
  scent_left -> forward: -0.539
  scent_far -> forward: -0.933
  fullness -> forward: -2.529
  bulk -> forward: -2.294
  food_ahead -> left: -3.322
  scent_ahead -> left: 0.452
  scent_left -> left: 1.769
  fullness -> left: 1.098
  bulk -> left: -3.24
  scent_ahead -> right: -2.367
  scent_far -> right: 2.823
  fullness -> right: -2.911
  bulk -> right: -0.94
  food_ahead -> grow: -3.042
  scent_ahead -> grow: -0.07
  scent_left -> grow: -0.373
  scent_far -> grow: 0.461
  fullness -> grow: 0.92
  bulk -> grow: -2.914
  food_ahead -> wait: -3.968
  scent_ahead -> wait: -6.373
  scent_left -> wait: 0.531
  scent_far -> wait: 0.588
  scent_far -> h1: -0.768
  h1 -> left: -0.96
  scent_left -> h1: -3.774
  bulk -> h1: -0.29
  fullness -> h1: 3.406
  h1 -> grow: -0.004
  food_ahead -> h3: 0.886
  h3 -> right: -0.861
  fullness -> h4: 0.888
  h4 -> wait: -4.577
  h3 -> h4: 1.009
  fullness -> wait: -0.382
  bulk -> h2: 1.155
  h2 -> wait: -0.17
  fullness -> h2: 0.58
  h1 -> h2: 0.479
  h2 -> forward: -0.362
