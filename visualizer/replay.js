// A recording as a page of its own. `npm run build` in vendor/ bundles this with its imports.
import { h, panel, title } from "./dom.js";
import { headerBar } from "./header.js";
import { mindPanel } from "./mind.js";
import { play } from "./playback.js";
import { programListing } from "./program.js";
import { state, update } from "./store.js";
import { timelineBar } from "./timeline.js";
import { variablesPanel } from "./variables.js";
import { whyPanel } from "./why.js";

const recording = JSON.parse(document.getElementById("recording").textContent);

document.body.dataset.view = "replay";
document.body.append(
  headerBar(h("span", { class: "tag" }, "Replay")),
  h("main", {}, mindPanel(), whyPanel(), variablesPanel(), panel("program", title("Program"), programListing())),
  timelineBar());
Object.assign(state, { view: "mind", about: { name: recording.name, kind: recording.kind } });
play(recording);
update({ about: state.about });
