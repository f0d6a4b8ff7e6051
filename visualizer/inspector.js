// The selected critter's memory, last rule and program.
import { fill, h, hint, panel, setText, spacer, title } from "./dom.js";
import { COMPASS } from "./map.js";
import { programListing } from "./program.js";
import { onCalmly } from "./store.js";

export function inspectorPanels() {
  const [facts, slots, rule] = [h("span", { class: "muted" }), h("div", { class: "body slots" }), h("footer", { id: "last-rule" })];
  let shown = "";
  onCalmly("values tick diagram view", ({ values, tick, diagram, view }) => {
    if (view !== "world") return;
    const { Memory: memory, Critter: critter } = values ?? {};
    const action = (tick && diagram?.places[tick.doing]?.label) || "";
    if (shown === (shown = JSON.stringify([memory, critter, action, diagram?.scene]))) return;
    setText(facts, critter ? `(${critter.x}, ${critter.y}) facing ${COMPASS[critter.direction]}` : "");
    fill(slots, memory ? Object.entries(memory).map(([name, value]) => h("div", { "data-slot": name }, h("small", {}, name), h("b", {}, value)))
      : hint("Click a critter on the map."));
    const last = critter?.["last rule"];
    const hasRules = diagram?.places[0].label === "rules";
    const isIdle = hasRules && tick?.doing === 0;
    const said = isIdle ? "No rule held, so it waited" : last || action || (!critter ? "" : hasRules ? "none yet" : "step to see it");
    fill(rule, h("span", { class: "muted" }, isIdle ? "Last turn" : hasRules ? "Last rule" : "Last action"), h("code", { title: said }, said));
  });
  return [
    panel("memory", [title("Memory"), spacer(), facts], slots),
    panel("program", title("Program"), programListing(), rule),
  ];
}
