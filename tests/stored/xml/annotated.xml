<root BTCPP_format="4">
  <BehaviorTree ID="Main">
    <Sequence>
      <SetBlackboard output_key="release" value="1.10"/>
      <Switch2 variable="1" case_1="1" case_2="2">
        <Say label="{release}"/>
        <Say label="5"/>
        <AlwaysFailure/>
      </Switch2>
    </Sequence>
  </BehaviorTree>
</root>
