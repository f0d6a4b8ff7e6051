# Safety first: guards that can cut in at any time, and a sensor read at its own rate beside the mission.
format: 1
name: drone
description: Photographs a list of sites, holds in high wind, and comes home early on a low battery.

blackboard:
  battery: 100.0
  wind: 0.0
  sites: [north_mast, bridge, south_mast]
  next_site: 0

tree:
  reactive_sequence:
    - every: 5
      child: {set: wind = measure_wind()}
    - reactive_selector:
        - name: Come home
          when: battery < 25 or next_site == len(sites)
          sequence:
            # If this branch failed, the survey would go on, even past the last site.
            - retry: forever
              child:
                sequence:
                  - do: fly_to('home')
                  - do: land
            - running
        - name: Hold
          sequence:
            - check: wind > 12
            - successes: 1
              parallel:
                - do: hover
                - wait_until: wind < 8
        # The place in the list is a variable, so an interruption does not lose it.
        - name: Survey
          sequence:
            - do: fly_to(sites[next_site])
            - force_success:
                retry: 2
                child: {do: photograph}
            - set: next_site += 1
