# Includes and events: what one sentry sees brings the whole squad.
# All agents of a tree are one squad. For several, pass each spawn() a `shared=tree.new_group()`.
format: 1
name: sentry
description: Keeps watch, fires on intruders and answers the squad's alarm.
include: squad_tactics.yaml

blackboard:
  ammo: 2
  intruder: null

tree:
  reactive_sequence:
    - set: intruder = nearest_intruder()
    - reactive_selector:
        - name: Engage
          when: intruder != null
          sequence:
            - use: raise_alarm(intruder.position)
            - repeat: forever
              child:
                use: fire(ammo, magazine=2)
        - name: Assist
          use: answer_alarm
        - name: Watch
          random_selector:
            - {weight: 3, do: look_around}
            - {weight: 1, do: stretch}
