<root>
  <BehaviorTree ID="Main">
    <Sequence>
      <SetBlackboard output_key="mode" value="0"/>
      <Parallel success_threshold="2" failure_threshold="2">
        <AlwaysFailure/>
        <AlwaysSuccess/>
        <Delay delay_msec="4000">
          <BlackboardCheckInt value_A="{mode}" value_B="0"><AlwaysSuccess/></BlackboardCheckInt>
        </Delay>
      </Parallel>
    </Sequence>
  </BehaviorTree>
</root>
