// A recording, played in the page itself. `npm run build` in vendor/ bundles this with its imports.
import { h, panel, title } from "./dom.js";
import { headerBar } from "./header.js";
import { mindPanel } from "./mind.js";
import { programListing } from "./program.js";
import { state, update, useBackend } from "./store.js";
import { timelineBar } from "./timeline.js";
import { variablesPanel } from "./variables.js";
import { whyPanel } from "./why.js";

const recording = JSON.parse(document.getElementById("recording").textContent);
const lastTick = recording.ticks.length - 1;
let playing = null;

function showTick(wanted, { running = false, speed = state.clock.speed } = {}) {
  const number = Math.min(Math.max(wanted, 0), lastTick);
  const tick = { ...recording.ticks[number], number };
  const clock = { running: running && number < lastTick, speed, steps: recording.ticks[number].step };
  update({ tick, values: tick.values, clock });
  clearTimeout(playing);
  if (clock.running) playing = setTimeout(() => showTick(number + 1, clock), speed ? 1000 / speed : 0);
}

const replayCommands = {
  diagram: () => recording.diagram,
  run: () => showTick(state.tick.number % lastTick || 0, { running: true }),
  pause: () => showTick(state.tick.number),
  step: () => showTick(state.tick.number + 1),
  seek: ({ tick }) => showTick(tick ?? lastTick),
  set_speed: ({ speed }) => showTick(state.tick.number, { ...state.clock, speed }),
};
useBackend(async (command, parameters) => replayCommands[command](parameters));

document.body.dataset.view = "replay";
document.body.append(
  headerBar(h("span", { class: "tag" }, "Replay")),
  h("main", {}, mindPanel(), whyPanel(), variablesPanel(false), panel("program", title("Program"), programListing())),
  timelineBar());
state.view = "mind";
Object.assign(state, { about: { name: recording.name, kind: recording.kind }, clock: { speed: 5 }, visits: recording.visits });
state.timeline = { first: 0, last: lastTick, strip: recording.ticks.map(({ doing, skipped }) => (skipped ? null : doing)) };
showTick(lastTick);
update({ about: state.about, mind: { key: "", label: recording.agent, is_alive: true, scene: 0, files: [] } });
