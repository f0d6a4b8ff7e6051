format: 1
name: forager
description: Evolved with seed 1, to a fitness of 3070.
inputs:
  food_ahead: nearby(0) < -1
  scent_ahead: smell > 0 and smell % 10 == 0
  scent_left: smell % 10 == 1
  scent_right: smell % 10 == 3
  fullness: energy / (500 * size)
outputs:
  eat: {activation: steep_sigmoid, bias: 2.626}
  forward: {activation: steep_sigmoid, bias: -1.066}
  left: {activation: steep_sigmoid, bias: -0.394}
  right: {activation: steep_sigmoid, bias: 0.493}
  grow: {activation: steep_sigmoid, bias: 0.159}
  wait: {activation: steep_sigmoid, bias: -0.326}
hidden:
  h1: {activation: steep_tanh, bias: -0.908}
  h5: {activation: steep_tanh, bias: 0.342}
  h6: {activation: steep_tanh, bias: 0.567}
  h2: {activation: steep_tanh, bias: 0.045}
  h4: {activation: steep_tanh, bias: -0.448}
  h3: {activation: steep_tanh, bias: -0.065}
connections:
  food_ahead -> eat: 1.126
  scent_ahead -> eat: 0.51
  scent_left -> eat: -0.168
  scent_right -> eat: 2.115
  fullness -> eat: 1.876
  scent_ahead -> forward: 4.384
  fullness -> forward: 2.104
  food_ahead -> left: 2.347
  scent_ahead -> left: -0.914
  scent_left -> left: -3.622
  scent_right -> left: 0.858
  fullness -> left: 0.562
  food_ahead -> right: 0.666
  scent_ahead -> right: -0.421
  scent_left -> right: 1.972
  scent_right -> right: 0.148
  fullness -> right: 4.03
  food_ahead -> grow: 0.115
  scent_ahead -> grow: 1.641
  scent_left -> grow: 0.55
  scent_right -> grow: 0.758
  fullness -> grow: 0.386
  scent_ahead -> wait: 1.893
  scent_left -> wait: 0.696
  fullness -> wait: -0.84
  food_ahead -> h1: 0.99
  h1 -> forward: -3.82
  wait -> left: 0.132
  h5 -> wait: -0.66
  h1 -> h5: 2.008
  h5 -> right: -0.655
  food_ahead -> h6: 1.0
  h6 -> wait: 0.575
  h5 -> h6: -1.105
  h1 -> grow: 0.313
  scent_left -> h2: 0.748
  h2 -> forward: -0.536
  scent_ahead -> h5: 0.172
  scent_right -> h4: 1.608
  h4 -> h5: -0.565
  fullness -> h6: -0.249
  h1 -> right: 0.167
  fullness -> h2: 0.92
  fullness -> h1: 2.936
  scent_right -> h3: 1.586
  h3 -> forward: -0.044
  h3 -> right: 1.835
  eat -> right: 0.595
