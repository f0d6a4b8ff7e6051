format: 1
name: everything
blackboard:
  job: -1
  order: {enum: [work, rally, flee]}
  ally: null
  tiredness: {default: 0.0, was: fatigue}
shared: {order_given: false}
groups:
  colony: {stock: 0}
events:
  damaged: {amount: int, kind: {enum: [fire, ice]}}
  whistle: {}
  called: {table: int}
subtrees:
  haul:
    params: [load]
    do: carry(load)
  carefully:
    params: [work]
    locals: {tries: 0}
    tree:
      retry: 3
      backoff: {first: 1, factor: 2, longest: 10}
      child:
        sequence:
          - set: tries += 1
          - use: work
        fail_on: [TimeoutError]
tree:
  reactive_selector:
    - on: damaged(amount)
      restart: true
      child:
        sequence:
          - do: flinch(amount)
          - send: whistle
            to: colony
    - when: order == 'rally' and not shared.order_given
      wait_for: called(job)
    - cooldown: 6
      key: slam
      child: {do: "slam(tiredness, ally)"}
    - id: hauling
      use: carefully(haul(job))
      finally: {set: colony.stock += 1}
