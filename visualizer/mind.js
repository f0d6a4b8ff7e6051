// The panel with the watched agent's diagram, coloured by one tick or by visits, or with its brain.
import { BrainPicture } from "./brain_picture.js";
import { DiagramView } from "./diagram_view.js";
import { fill, h, hint, panel, segmented, setText, spacer, title } from "./dom.js";
import { act, ask, coalesced, on, state, toast, update } from "./store.js";
import { SIGNS } from "./tree_picture.js";

export const statusLegend = () =>
  ["running", "success", "failure", "halted"].map((name) => h("span", {}, h("i", { "data-state": name }, SIGNS[name]), name));

/** The `use` whose tree in a variable has been entered. Such a tree has no name to be known by. */
const guestPlace = () => (!state.isPlayingBack && state.inside?.[0] === null ? state.inside[1] : null);

function legendFor(mode) {
  if (mode === "unreached") return h("span", {}, "This tick did not reach the brain");
  if (mode === "heat") return [h("span", {}, "seldom"), h("i", { class: "ramp" }), h("span", {}, "often"), state.view === "tests" && h("span", {}, "· a dashed branch never ran")];
  if (mode === "status") return statusLegend();
  return [["positive", "positive weight"], ["negative", "negative weight"], ["delayed", "from the tick before"]]
    .map(([name, meaning]) => h("span", {}, h("i", { class: `weight ${name}` }), meaning));
}

/** `nodeTools` goes under the diagram. Without it this is a replay, whose one drawing cannot be folded or entered. */
export function mindPanel(nodeTools = null) {
  const [name, tag, modes, legend] = [title(""), h("span", { class: "tag" }), h("div"), h("div", { class: "legend" })];
  const empty = hint("No agent is selected. Click a critter, or pick an agent in the Mind view.");
  const view = new DiagramView({
    pick: (picked) => update({ picked }),
    ...(nodeTools && {
      fold: (place) => state.isPlayingBack || guestPlace() !== null || act("fold", { place }),
      enter: (inside) => state.isPlayingBack || (inside && guestPlace() !== null) || update({ inside }),
    }),
  }, 1.25);
  let [mode, brain, shownKey, legendMode, frameKey] = ["status", null, null, null, null];

  function paint() {
    const { tick, visits, diagram, mind } = state;
    if (state.view === "editor") return;
    const guest = guestPlace();
    if (guest !== null) return view.tree?.showStates(tick?.guests?.[guest]);
    const isLive = diagram && diagram.scene === mind?.scene;
    if (brain) brain.show(isLive ? tick?.brains[mode] : {});
    else if (mode === "heat" && isLive) view.tree?.showVisits(visits);
    else view.tree?.showStates(isLive ? tick : null);
    const wanted = brain && tick && !Object.keys(tick.brains[mode] ?? {}).length ? "unreached" : mode;
    if (wanted !== legendMode) fill(legend, legendFor((legendMode = wanted)));
  }

  function markNodes() {
    const { breakpoints = [], stop = null, picked = null } = guestPlace() === null ? state : {};
    view.tree?.showBreakpoints(breakpoints.map(({ place }) => place));
    view.tree?.mark("hit", stop?.places ?? []);
    view.tree?.mark("picked", [picked]);
    view.tree?.mark("never", state.unvisited ?? []);
  }

  function choose(wanted, refit) {
    const brains = Object.entries(state.diagram?.brains ?? {});
    const choices = [["status", "Status"], ["heat", "Visits"], ...brains.map(([index, each]) => [`brain ${index}`, brains.length > 1 ? each.name : "Brain"])];
    const chosen = choices.some(([value]) => value === wanted) ? wanted : "status";
    mode = chosen.replace("brain ", "");
    fill(modes, view.tree && segmented(Object.fromEntries(choices), chosen, (value) => choose(value, value.startsWith("brain") || Boolean(brain))));
    brain = chosen === mode ? null : new BrainPicture(state.diagram.brains[mode]);
    view.show(brain ?? view.tree, refit);
    paint();
    markNodes();
    if (nodeTools) nodeTools.hidden = Boolean(brain || state.isPlayingBack);
    view.search.hidden = !view.tree || Boolean(brain);
  }

  async function loadGuest(place) {
    const key = state.tick?.guests?.[place]?.tree;
    if (key ? key === shownKey : shownKey?.[0] !== "[") return;
    const diagram = await ask("guest_diagram", { place });
    if (!diagram) {
      toast("No tree ran in that variable on this tick.", "warning");
      return update({ inside: null });
    }
    [shownKey, frameKey, brain, mode, state.picked] = [key, null, null, "status", null];
    view.load(diagram, { refit: true });
    fill(modes);
    nodeTools.hidden = true;
    markNodes();
    paint();
  }

  const load = coalesced(async () => {
    const { mind, folds, inside = null } = state;
    if (guestPlace() !== null) return loadGuest(guestPlace());
    const key = JSON.stringify(mind && [mind.scene, folds, inside]);
    if (key === shownKey || state.view === "editor") return;
    const diagram = mind && (await ask("diagram", { inside }));
    const isNew = frameKey !== (frameKey = JSON.stringify([mind?.key, diagram?.trail]));
    if (isNew || diagram?.places.length !== state.diagram?.places.length) state.picked = null;
    [shownKey, state.diagram] = [key, diagram && { folded: [], ...diagram, scene: mind.scene }];
    view.load(state.diagram, { refit: isNew });
    choose(brain ? `brain ${mode}` : mode, isNew);
    update({ diagram: state.diagram });
  });

  on("mind view folds inside connected", load);
  on("tick", () => guestPlace() !== null && load());
  on("tick visits view", paint);
  on("breakpoints stop picked unvisited", markNodes);
  on("colouring", ({ colouring }) => {
    [mode, brain] = [colouring, null];
    choose(colouring, false);
  });
  on("picked", ({ picked }) => view.reveal(picked));
  let agentKey;
  on("mind", ({ mind }) => {
    if (agentKey !== (agentKey = mind?.key) && state.inside) update({ inside: null });
    setText(name, mind?.label ?? "Mind");
    setText(tag, !mind || mind.is_alive ? "" : state.about.kind === "critters" ? "dead" : "gone");
    empty.hidden = Boolean(mind);
    legend.hidden = !mind;
  });
  return panel("mind", [name, tag, spacer(), view.search, modes],
    h("div", { class: "viewport" }, view.sheet, view.trail, empty), h("footer", {}, legend, nodeTools, view.camera.controls()));
}
