// The panel with the watched agent's diagram, coloured by one tick or by visits, or with its brain.
import { BrainPicture } from "./brain_picture.js";
import { Camera } from "./camera.js";
import { fill, h, hint, panel, segmented, setText, spacer, svg, title } from "./dom.js";
import { ask, coalesced, on, state, update } from "./store.js";
import { SIGNS, TreePicture } from "./tree_picture.js";

function legendFor(mode) {
  if (mode === "draft") return h("span", {}, "Your edit, not yet running");
  if (mode === "unreached") return h("span", {}, "This tick did not reach the brain");
  if (mode === "heat") return [h("span", {}, "seldom"), h("i", { class: "ramp" }), h("span", {}, "often")];
  if (mode === "status") {
    return ["running", "success", "failure", "halted"].map((name) => h("span", {}, h("i", { "data-state": name }, SIGNS[name]), name));
  }
  return ["positive", "negative"].map((name) => h("span", {}, h("i", { class: `weight ${name}` }), `${name} weight`));
}

/** The editor shows the tree as it is typed; every other view shows the one that runs. */
function wantedDiagram({ mind, view, documents = [] }) {
  const own = documents.filter(({ key }) => mind?.files.includes(key));
  const isDraft = view === "editor" && own.some((each) => !each.is_applied);
  return { isDraft, key: JSON.stringify(mind && [mind.scene, mind.folded, isDraft && own.map((each) => each.revision)]) };
}

/** `nodeTools` goes under the diagram, and `onactivate` is told of a double click on a node. */
export function mindPanel(nodeTools = null, onactivate = () => {}) {
  const [name, tag, modes, legend] = [title(""), h("span", { class: "tag" }), h("div"), h("div", { class: "legend" })];
  const stage = svg("g");
  const sheet = h("div", { class: "sheet" }, svg("svg", { role: "img", "aria-label": "Diagram" }, stage));
  const empty = hint("No agent is selected. Click a critter, or pick an agent in the Mind view.");
  const placeOf = (event) => event.target.closest("[data-place]")?.dataset.place;
  let [mode, tree, shown, shownKey, legendMode, agentKey] = ["status", null, null, null, null, null];

  const camera = new Camera(sheet, {
    mostFit: 1.25, mostZoom: 3, margin: 6,
    onmove: () => stage.setAttribute("transform", `translate(${camera.x} ${camera.y}) scale(${camera.scale})`),
    onclick(event) {
      const picked = placeOf(event) === undefined ? null : +placeOf(event);
      update({ picked, ...(picked !== null && state.view === "editor" && { jump: picked }) });
    },
  });
  sheet.ondblclick = (event) => placeOf(event) !== undefined && onactivate(+placeOf(event));

  function paint() {
    const { tick, visits, diagram, mind } = state;
    const isLive = diagram && !diagram.isDraft && diagram.scene === mind?.scene;
    if (shown instanceof BrainPicture) shown.show(isLive ? tick?.brains[mode] : {});
    else if (mode === "heat" && isLive) tree.showVisits(visits);
    else tree?.showStates(isLive ? tick?.states : null);
    const isUnreached = shown instanceof BrainPicture && tick && !Object.keys(tick.brains[mode] ?? {}).length;
    const wanted = diagram?.isDraft ? "draft" : isUnreached ? "unreached" : mode;
    if (wanted !== legendMode) fill(legend, legendFor((legendMode = wanted)));
  }

  function markNodes() {
    const { breakpoints = [], stop, picked, diagram } = state;
    const places = (list) => list.filter((place) => place != null);
    tree?.showBreakpoints(diagram.isDraft ? [] : places(breakpoints.map(({ place }) => place)));
    tree?.mark("hit", diagram.isDraft ? [] : places([stop?.place]));
    tree?.mark("picked", places([picked]));
  }

  function choose(wanted, refit = true) {
    const brains = Object.entries(state.diagram?.brains ?? {});
    const choices = [["status", "Status"], ["heat", "Visits"], ...brains.map(([index, brain]) => [`brain ${index}`, brains.length > 1 ? brain.name : "Brain"])];
    const chosen = choices.some(([value]) => value === wanted) ? wanted : "status";
    mode = chosen.replace("brain ", "");
    fill(modes, tree && segmented(Object.fromEntries(choices), chosen, (value) => choose(value, value.startsWith("brain") || shown !== tree)));
    shown = chosen === mode ? tree : new BrainPicture(state.diagram.brains[mode]);
    paint();
    markNodes();
    if (stage.firstChild !== shown?.element) fill(stage, shown?.element);
    if (nodeTools) nodeTools.hidden = shown !== tree;
    if (shown) camera.frame(shown.width, shown.height, refit);
  }

  const load = coalesced(async () => {
    const [{ isDraft, key }, mind] = [wantedDiagram(state), state.mind];
    if (key === shownKey) return;
    const diagram = mind && (await ask("diagram", { as_edited: isDraft }));
    shownKey = key;
    // A draft that cannot be read leaves the last good picture up.
    sheet.classList.toggle("outdated", Boolean(mind && !diagram));
    if (mind && !diagram && tree) return;
    if (!diagram || !tree?.patch(diagram)) tree = diagram && new TreePicture(diagram);
    const isSameShape = diagram?.places.length === state.diagram?.places.length && mind?.key === agentKey;
    state.diagram = diagram && { ...diagram, isDraft, scene: mind.scene };
    if (!isSameShape) state.picked = null;
    choose(["status", "heat"].includes(mode) ? mode : `brain ${mode}`, mind?.key !== agentKey);
    agentKey = mind?.key;
    update({ diagram: state.diagram });
  });

  on("mind view documents connected", load);
  on("tick visits", paint);
  on("breakpoints stop picked", markNodes);
  on("picked", ({ picked }) => picked != null && shown === tree && tree?.nearest(picked) && camera.reveal(tree.nearest(picked)));
  on("mind", ({ mind }) => {
    setText(name, mind?.label ?? "Mind");
    setText(tag, !mind || mind.is_alive ? "" : state.about.kind === "critters" ? "dead" : "gone");
    empty.hidden = Boolean(mind);
    legend.hidden = !mind;
  });
  return panel("mind", [name, tag, spacer(), modes],
    h("div", { class: "viewport" }, sheet, empty, camera.controls()), h("footer", {}, legend, nodeTools));
}
