format: 1
name: stored
description: Every key of the first format.
inputs:
  level: health / 100
outputs:
  out: {activation: identity, bias: 1}
hidden:
  rise: {activation: change, response: 1, aggregation: max}
connections:
  level -> rise: 1
  rise -> out: 2
  out ~> out: 0.5
