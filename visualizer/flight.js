// Finding one's way in a flight recording. The server gives a stretch of it, which plays as any recording does.
import { button, fill, h, hint, iconButton, panel, setText, spacer, title } from "./dom.js";
import { play, stopPlaying } from "./playback.js";
import { act, on, state } from "./store.js";
import { openFile } from "./toolbar.js";

export function flightPanel() {
  const runs = h("select", { "aria-label": "Run", onchange: () => load({}) });
  const [time, node] = [h("input", { type: "number", step: "any", required: true, "aria-label": "Time" }), h("input", { "aria-label": "Node", placeholder: "of any node" })];
  const extent = hint("");
  let [ticks, opened] = [[], null];

  async function load(wanted, run = runs.selectedIndex) {
    const stretch = await act("flight", { run, ...wanted });
    if (!stretch) return;
    ({ ticks } = stretch.recording);
    fill(runs, stretch.runs.map((started) => h("option", {}, started)));
    runs.selectedIndex = stretch.run;
    const [first, last, from, to] = [...stretch.numbers, ticks[0].step, ticks.at(-1).step];
    setText(extent, `The timeline has ticks ${from.toLocaleString("en")} to ${to.toLocaleString("en")}, of ${first.toLocaleString("en")} to ${last.toLocaleString("en")}.`);
    [earlier.disabled, later.disabled] = [from === first, to === last];
    play(stretch.recording, { first: stretch.shown, marks: stretch.errors });
  }

  const earlier = button("Earlier", () => load({ at: ticks[0].step - 1 }));
  const later = button("Later", () => load({ at: ticks.at(-1).step + 1 }));
  const form = (field, label, wanted) => h("form", { onsubmit: (event) => (event.preventDefault(), load(wanted())) }, field, h("button", {}, label));
  on("about", ({ about }) => {
    const number = about.kind === "flight" ? about.number : null;
    if (opened === number) return;
    if ((opened = number) === null) stopPlaying();
    else load({}, -1);
  });
  return panel("flight", [title("Flight recording"), spacer(), iconButton("folder", "Open a file", openFile)], h("div", { class: "body" },
    h("h3", {}, "Run"), runs, extent, h("div", { class: "more" }, earlier, later, button("End", () => load({}))),
    h("h3", {}, "Go to a time"), form(time, "Go", () => ({ by: "time", at: +time.value })),
    h("h3", {}, "Previous failure"), form(node, "Find", () => ({ by: "failure", at: state.tick.step - 1, node: node.value }))));
}
