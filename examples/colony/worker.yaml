format: 1
name: worker
description: Hauls stones for the colony. It drops everything when it is hurt, or when its squad whistles.

blackboard:
  stone: -1
groups:
  colony:
    stock: 0
    damage: 0
    order: {enum: [work, rest]}
  squad:
    alarms: 0
events:
  damaged: {amount: int}
  whistle: {}

tree:
  reactive_selector:
    # Hits that come during a flinch wait their turn.
    - name: Flinch
      on: damaged(amount)
      child:
        sequence:
          - set: colony.damage += amount; squad.alarms += 1
          - {send: whistle, to: squad}
          - wait: 2
    - name: Take cover
      on: whistle
      restart: true
      child: {wait: 3}
    - name: Haul
      id: haul
      when: colony.order == 'work'
      sequence:
        - do: claim(port(stone))
        - do: Carry(stone)
        - set: colony.stock += 1
      # However the haul ends, the worker takes a tick to put the stone down, and then gives up its claim.
      finally:
        when: stone >= 0
        wait: 1
        finally:
          do: release(port(stone))
