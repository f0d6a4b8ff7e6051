# A library: it has no `tree` of its own. sentry.yaml includes it.
format: 1
description: Subtrees and an event for agents that act as a squad.

events:
  alarm: {place: list}

subtrees:
  raise_alarm:
    params: [place]
    tree: {send: alarm(place), to: shared}
  # A fresh alarm calls off the answer to an earlier one.
  answer_alarm:
    params: {seconds: 10}
    tree:
      on: alarm(place)
      restart: true
      child:
        timeout: seconds
        child:
          sequence:
            - do: run_to(place)
            - do: search
  # `left` is the caller's own variable, written in place.
  fire:
    params: [left, {magazine: 6}]
    tree:
      if: left > 0
      then:
        sequence:
          - do: shoot
          - set: left -= 1
      else:
        sequence:
          - do: reload
          - set: left = magazine
