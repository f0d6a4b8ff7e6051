name: robot
description: Asks a station for errands, drives to each, and backs away from whatever it bumps into.

blackboard:
  goal: 0
  delivered: 0
  stopped: false

events:
  bump: {}

subtrees:
  # The station refuses, hangs and drops connections, so each call is bounded and tried again.
  persistently:
    params: [call]
    tree:
      retry: 5
      backoff: {first: 0.02, factor: 2, longest: 0.2, jitter: 0.1}
      child:
        timeout: 0.2
        child: {use: call}
        fail_on: ConnectionError
  ask: {tree: {do: ask_for_errand}}
  report: {tree: {do: report_arrival(goal)}}

tree:
  reactive_selector:
    - name: Emergency stop
      when: stopped
      wait_until: not stopped
    - name: Recoil
      on: bump
      restart: true
      child: {do: back_away}
    - name: Errand
      sequence:
        - use: persistently(ask)
        - timeout: 1
          child: {do: Drive(goal)}
        - use: persistently(report)
        - set: delivered += 1
