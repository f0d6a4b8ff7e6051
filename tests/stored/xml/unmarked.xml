<root>
  <BehaviorTree ID="Main">
    <Repeat num_cycles="1" _skipIf="false">
      <Work/>
    </Repeat>
  </BehaviorTree>
</root>
