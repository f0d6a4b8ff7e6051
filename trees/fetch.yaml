# Recovery: retries, timeouts, recoveries taken in turn, and a task that resumes after charging.
format: 1
name: fetch
description: A mobile robot fetches an item from a shelf, and recovers when it is stuck or misses its grip.

blackboard:
  battery: 100.0
  item: cup
  target: null

subtrees:
  go_to:
    params: [place, {attempts: 3}]
    tree:
      retry: attempts
      child:
        selector:
          - timeout: 60
            child: {do: navigate(place)}
          # A recovery still counts as a failed attempt, so that `retry` navigates again.
          - name: Recover
            force_failure:
              round_robin:
                - do: clear_costmap
                - do: back_up(metres=0.3)
                - do: spin(degrees=90)

tree:
  reactive_selector:
    - name: Charge
      sequence:
        - check: battery < 15
        - do: navigate('dock')
        - wait_until: battery > 90
    - name: Task
      selector:
        - name: Fetch
          resume: true
          sequence:
            - name: Collect
              sequence:
                - use: go_to('shelf')
                - name: Pick up
                  retry: 2
                  child:
                    sequence:
                      - set: target = detect(item)
                      - check: target != null
                      - do: grasp(target)
            - name: Deliver
              sequence:
                - use: go_to('table', attempts=5)
                - do: release
        - name: Give up
          force_failure: {do: call_for_help(item)}
