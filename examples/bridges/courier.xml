<?xml version="1.0" encoding="UTF-8"?>
<root BTCPP_format="4" main_tree_to_execute="Courier">
  <BehaviorTree ID="Courier">
    <Sequence>
      <Script code="battery := 100; delivered := 0"/>
      <LoopString queue="bakery;library;harbour" value="{address}">
        <Sequence name="Delivery" _onSuccess="delivered += 1">
          <Recharge level="{battery}" _skipIf="battery &gt;= 50"/>
          <SubTree ID="Travel" goal="{address}" battery="{=}"/>
        </Sequence>
      </LoopString>
    </Sequence>
  </BehaviorTree>

  <BehaviorTree ID="Travel">
    <RecoveryNode number_of_retries="2">
      <PipelineSequence>
        <RateController hz="0.5">
          <Plan goal="{goal}" route="{route}"/>
        </RateController>
        <Drive route="{route}" speed="1.5" _post="battery -= 30"/>
      </PipelineSequence>
      <Sleep msec="1000"/>
    </RecoveryNode>
  </BehaviorTree>

  <TreeNodesModel>
    <Action ID="Recharge">
      <inout_port name="level" type="int"/>
    </Action>
    <Action ID="Plan">
      <input_port name="goal" type="std::string"/>
      <output_port name="route"/>
    </Action>
  </TreeNodesModel>
</root>
