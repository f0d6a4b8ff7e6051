format: 1
tree: drone.yaml
values: {measure_wind: 3}
inputs: {battery: [0, 100], measure_wind: [0, 40.0]}

promises:
  - name: Never passes the last site
    always: 0 <= next_site <= len(sites)
  - name: Never surveys on a low battery
    never: running('Survey') and battery < 25
  - name: Can finish the survey
    possibly: next_site == len(sites)

scenarios:
  - name: Photographs every site, then lands
    set: {sites: [mast, bridge]}
    steps:
      - ticks: 5
        expect: {actions: [fly_to('mast'), photograph, fly_to('bridge'), photograph, fly_to('home'), land]}

  - name: Moves on from a site after two bad photographs
    answers: {photograph: failure}
    steps:
      - ticks: 2
        expect: {actions: [fly_to, photograph, photograph], variables: {next_site: 1}}

  - name: Holds in a gale, until the wind has dropped well below the limit
    answers: {fly_to: running, hover: running}
    dt: 5
    steps:
      - expect: {actions: [fly_to('north_mast')]}
      - values: {measure_wind: 15}
        expect: {halted: [fly_to], actions: [hover]}
      - values: {measure_wind: 10}
        expect: {nodes: {Hold: running}}
      - values: {measure_wind: 5}
        ticks: 2
        expect: {halted: [hover], actions: [hover, fly_to('north_mast')]}

  - name: Comes home early on a low battery
    answers: {fly_to: running}
    steps:
      - expect: {nodes: {Survey: running}}
      - set: {battery: 20}
        expect: {halted: [fly_to('north_mast')], actions: [fly_to('home')]}
