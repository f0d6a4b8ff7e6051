# A library: it has no `tree` of its own. sentry.yaml includes it.
format: 1
description: Subtrees and shared variables for agents that act as a squad.

shared:
  alarm_until: 0.0
  last_seen: [0.0, 0.0]

subtrees:
  raise_alarm:
    params: [place, {seconds: 10}]
    tree:
      set: shared.last_seen = place; shared.alarm_until = now + seconds
  answer_alarm:
    when: now < shared.alarm_until
    sequence:
      - do: run_to(shared.last_seen)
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
