<root BTCPP_format="4">
  <BehaviorTree ID="Main">
    <Sequence>
      <Script code="gain := 0.5"/>
      <SetBlackboard output_key="label" value="12"/>
      <RoundRobin>
        <AlwaysFailure/>
        <Work _while="gain == 0.5" label="{label}"/>
      </RoundRobin>
      <BlackboardCheckDouble value_A="{gain}" value_B="0.5"><AlwaysSuccess/></BlackboardCheckDouble>
    </Sequence>
  </BehaviorTree>
  <TreeNodesModel>
    <Action ID="Work">
      <input_port name="label" type="std::string"/>
      <input_port name="speed" default="2"/>
      <output_port name="error" default="{error}"/>
    </Action>
  </TreeNodesModel>
</root>
