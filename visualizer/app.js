// Puts the panels together. Every view is an arrangement of the same panels, in style/layout.css.
import { rosterPanel, standInsPanel } from "./agents.js";
import { breakpointsPanel, nodeTools } from "./breakpoints.js";
import { canvasPanel } from "./canvas.js";
import { componentPanels } from "./components.js";
import { connect } from "./connection.js";
import { declarationsPanel } from "./declarations.js";
import { field, fileNameFrom, showDialog, withSuffix } from "./dialogs.js";
import { button, download, fill, h, hint } from "./dom.js";
import { startEditing } from "./editing.js";
import { editorPanel } from "./editor.js";
import { eventsPanel } from "./events.js";
import { flightPanel } from "./flight.js";
import { headerBar, statusBanner } from "./header.js";
import { inspectorPanels } from "./inspector.js";
import { mapPanel } from "./map.js";
import { mindPanel } from "./mind.js";
import { nodeFormPanel } from "./node_form.js";
import { palettePanel } from "./palette.js";
import { populationPanel } from "./population.js";
import { shipPanels } from "./ships.js";
import { spacePanel } from "./space_map.js";
import { ask, on, state, toast, update } from "./store.js";
import { testsPanel } from "./tests.js";
import { timelineBar } from "./timeline.js";
import { toolbar, welcomePanel } from "./toolbar.js";
import { variablesPanel } from "./variables.js";
import { whyPanel } from "./why.js";

function navigation() {
  const tabs = h("nav");
  let drawn = "";
  on("about design view space program", ({ about, design, view, space, program }) => {
    const views = Object.entries({
      world: about.kind === "critters" && "World",
      flight: about.kind === "flight" && "Recording",
      mind: !["templates", "nothing", "flight"].includes(about.kind) && "Mind",
      space: space && "Space",
      components: design && "Components",
      ships: design && "Ship Design",
      editor: about.kind !== "flight" && "Editor",
      tests: program?.has_file && "Tests",
    }).filter(([, label]) => label);
    if (!views.some(([name]) => name === view)) {
      update({ view: views[0][0] });
    } else if (drawn !== (drawn = JSON.stringify([views, view]))) {
      document.body.dataset.view = view;
      history.replaceState(null, "", `#${view}`);
      fill(tabs, views.map(([name, label]) => button(label, () => update({ view: name }), { "aria-pressed": String(name === view) })));
    }
  });
  return tabs;
}

function recordButton() {
  const choice = (value, heading, text) => h("label", { class: "option" },
    h("input", { type: "radio", name: "form", value, checked: value === "html" }), h("div", {}, h("strong", {}, heading), hint(text)));
  const show = () => showDialog("Export the timeline", [
    choice("html", "Replay page (.html)", "One file that plays in any browser. Attach it to a bug report."),
    choice("json", "Recording (.json)", "The same ticks as data. The studio opens it."),
    field("File name", "name", `${fileNameFrom(state.mind.label)}-replay`),
  ], {
    "Save in the folder": async ({ form, name }) => toast(`Saved ${await ask("recording", { form, name: withSuffix(name, form) })}`),
    Download: async ({ form, name }) => download(withSuffix(name, form), await ask("recording", { form })),
  });
  const element = button("Export", show, { picture: "download" });
  on("timeline", ({ timeline, isPlayingBack }) => { element.disabled = !timeline || isPlayingBack; });
  return element;
}

state.view = location.hash.slice(1);
startEditing();
document.body.append(
  headerBar(navigation()),
  statusBanner(),
  h("main", {},
    mapPanel(), populationPanel(),
    welcomePanel(), toolbar(), palettePanel(), canvasPanel(), editorPanel(),
    h("aside", { id: "details" }, nodeFormPanel(), declarationsPanel()),
    h("aside", { id: "left" }, rosterPanel(), standInsPanel()),
    mindPanel(nodeTools()), whyPanel(), inspectorPanels(),
    h("aside", { id: "right" }, variablesPanel(), eventsPanel(), breakpointsPanel()),
    componentPanels(), shipPanels(), testsPanel(), flightPanel(), spacePanel()),
  timelineBar(recordButton()));

// A button that was clicked gives up the keyboard, so that Space runs and pauses and does not press it again.
addEventListener("click", ({ detail, target }) => detail && /** @type {Element} */ (target).closest("button")?.blur(), { capture: true });

// A notice from before this page opened is stale.
let seenNotice;
on("notice", ({ notice }) => {
  if (notice && seenNotice !== undefined && notice.number !== seenNotice) toast(notice.text, notice.severity);
  seenNotice = notice?.number ?? null;
});
connect();
