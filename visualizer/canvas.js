// The editor's diagram: selecting, dragging, and the keys that stand for every gesture.
import { field, showDialog } from "./dialogs.js";
import { DiagramView } from "./diagram_view.js";
import { fill, h, hint, panel, segmented, spacer } from "./dom.js";
import { dragOnto } from "./dragging.js";
import { addressOf, attempt, gesture, onSelected } from "./editing.js";
import { statusLegend } from "./mind.js";
import { act, ask, on, state, toast, update } from "./store.js";

const LAYOUTS = { auto: "Auto", fan: "Across", list: "List" };

const view = new DiagramView({
  pick(selected) {
    update({ selected, ...(selected !== null && { jump: selected }) });
    if (!document.activeElement?.closest(".find")) focusCanvas();
  },
  fold: (place) => act("fold_sketch", { program: state.program.id, place }),
  enter: (sketchInside) => update({ sketchInside, selected: null }),
  press(event, place) {
    const node = addressOf(place);
    if (!node || state.sketch.places[place].is_hole) return false;
    drag(event, { label: state.sketch.places[place].label, source: place, gesture: "move", arguments: { node } }, () => view.handlers.pick(place));
    return true;
  },
}, 1.1);

export const focusCanvas = () => view.sheet.focus({ preventScroll: true });

/** After a new node has been added, the keyboard goes to what it still needs. */
export function goOn(wasMade) {
  if (wasMade && state.sketch.places[state.selected]?.is_unfilled) update({ wantsField: true });
  focusCanvas();
}

/** `load` has the `gesture` with its `arguments`, a `label`, and `canWrap` or the place that is its `source`. */
export const drag = (event, load, onclick) => dragOnto(view, event, load, {
  onclick,
  test: (at, where) => gesture(load.gesture, { ...load.arguments, at, where }, "tried"),
  drop: (at, where) => attempt(load.gesture, { ...load.arguments, at, where }).then(goOn),
});

/** Where a node goes that is added from the keyboard: into the selected one if that has room, or else after it. */
export function usualPlace() {
  const { is_leaf: isLeaf } = state.sketch.places[state.selected] ?? {};
  return isLeaf ? "after" : "into";
}

const siblingsOf = (place) => view.childrenOf(state.sketch.places[place].parent ?? Infinity);

function select(place) {
  if (place != null && view.tree.node(place)) view.handlers.pick(place);
}

const moveAmongSiblings = (step) => attempt("move", () => {
  const siblings = siblingsOf(state.selected);
  const neighbour = siblings[siblings.indexOf(state.selected) + step];
  if (neighbour === undefined) throw new Error(`It is the ${step < 0 ? "first" : "last"} already. To move it elsewhere, cut and paste it.`);
  return { node: addressOf(state.selected), at: addressOf(neighbour), where: step < 0 ? "before" : "after" };
});

// What the buttons paste where the browser keeps its clipboard to itself.
let copied = "";

async function copy() {
  const node = await ask("node", { program: state.program.id, ...onSelected()() });
  if (!node.yaml) throw new Error("There is no node here to copy.");
  copied = node.yaml;
  await navigator.clipboard?.writeText(copied).catch(() => {});
}

const paste = (text) => attempt("paste", () => onSelected({ where: usualPlace(), text })());
const reporting = (work) => () => work().catch((error) => toast(error.message, "error"));

function extract() {
  showDialog("Extract a subtree", [field("Name", "name", ""), hint("The branch moves under `subtrees`, and a `use` takes its place.")], {
    Extract: ({ name }) => gesture("extract", onSelected({ name: name.trim() })),
  }, focusCanvas);
}

/** Each has its label, its key as it is shown, and its work. */
export const NODE_ACTIONS = {
  add: ["Add", "A", () => update({ adding: "usual" })],
  wrap: ["Wrap", "W", () => update({ adding: "around" })],
  unwrap: ["Unwrap", "U", () => attempt("unwrap", onSelected())],
  duplicate: ["Duplicate", "D", () => attempt("duplicate", onSelected())],
  cut: ["Cut", "Ctrl+X", reporting(() => copy().then(() => attempt("delete", onSelected())))],
  copy: ["Copy", "Ctrl+C", reporting(copy)],
  paste: ["Paste", "Ctrl+V", () => paste(copied)],
  extract: ["Extract", "E", extract],
  fold: ["Fold", "F", () => view.childrenOf(state.selected).length && view.handlers.fold(state.selected)],
  open: ["Enter", "O", () => state.sketch.places[state.selected]?.use && view.handlers.enter(state.sketch.places[state.selected].use)],
  remove: ["Delete", "Delete", () => attempt("delete", onSelected())],
};

function workFor(event) {
  const { selected, sketch } = state;
  const key = `${event.ctrlKey || event.metaKey ? "Ctrl+" : ""}${event.key.length === 1 ? event.key.toUpperCase() : event.key}`;
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  // The browser then gives a paste event, which has the text.
  if (key === "Ctrl+V") return null;
  if (key === "/") return () => view.focusSearch();
  if (key === "0") return () => view.camera.fit();
  if (key === "Escape") return () => (sketch.trail.length ? view.handlers.enter(sketch.trail.at(-2) ?? null) : update({ selected: null }));
  if (selected === null) return key.startsWith("Arrow") || key === "Enter" ? () => select(sketch.root) : null;
  if (step) return () => (event.shiftKey ? moveAmongSiblings(step) : select(siblingsOf(selected)[siblingsOf(selected).indexOf(selected) + step]));
  return {
    ArrowUp: () => select(sketch.places[selected].parent),
    ArrowDown: () => select(view.childrenOf(selected)[0]),
    Enter: () => update(sketch.places[selected].is_hole ? { adding: "usual" } : { wantsField: true }),
    K: () => update({ wantsField: "kind" }),
    Backspace: NODE_ACTIONS.remove[2],
  }[key] ?? Object.values(NODE_ACTIONS).find(([, shown]) => shown === key)?.[2];
}

/** The last node to start at or before a finding. */
function placeOfFinding({ key, line, column }) {
  const { places } = state.sketch;
  const starts = [...places.keys()].filter((index) => places[index].file === key && places[index].route && places[index].line);
  const order = (one, [atLine, atColumn]) => one.line - atLine || one.column - atColumn;
  const before = starts.filter((index) => order(places[index], [line, column]) <= 0);
  return before.sort((one, other) => order(places[other], [places[one].line, places[one].column]))[0];
}

export function canvasPanel() {
  const [legend, layouts] = [h("div", { class: "legend" }), h("div")];
  const help = h("span", { class: "muted help" });
  let legendMode = null;
  view.sheet.tabIndex = 0;
  view.sheet.setAttribute("aria-label", "Tree editor");
  view.sheet.onkeydown = (event) => {
    const work = state.sketch && !event.altKey && workFor(event);
    if (!work) return;
    event.preventDefault();
    work();
  };
  // Firefox aims this at the field that last had the cursor, which must not get it too.
  document.addEventListener("paste", (event) => {
    if (document.activeElement !== view.sheet) return;
    event.preventDefault();
    event.stopPropagation();
    paste(event.clipboardData.getData("text/plain") || copied);
  }, { capture: true });

  function paint() {
    const { sketch, tick, program } = state;
    if (state.view !== "editor" || !view.tree) return;
    const isLive = tick && program?.is_current && sketch.places.some(({ live }) => live != null);
    const lives = isLive ? sketch.places.map(({ live }) => live) : [];
    view.tree.showStates(isLive && {
      states: lives.map((live) => tick.states[live] ?? "."),
      barred: [...lives.keys()].filter((index) => tick.barred.includes(lives[index])),
    });
    const mode = sketch.isOutdated ? "The text cannot be read, so this is the last good picture" : isLive ? "status" : program?.is_current ? "" : "Your edit, not yet running";
    if (mode !== legendMode) fill(legend, (legendMode = mode) === "status" ? statusLegend() : h("span", {}, mode));
  }

  function markNodes() {
    const { sketch, selected, findings, isChecking } = state;
    if (!view.tree) return;
    const indexes = (test) => [...sketch.places.keys()].filter((index) => test(sketch.places[index]));
    view.tree.mark("picked", [selected]);
    view.tree.mark("unfilled", indexes((place) => place.is_unfilled));
    view.tree.mark("faulty", isChecking ? [] : (findings ?? []).filter(({ severity }) => severity === "error").map(placeOfFinding));
  }

  let drawn = null;
  on("sketch", ({ sketch }) => {
    view.sheet.classList.toggle("outdated", Boolean(sketch?.isOutdated));
    if (drawn !== (drawn = sketch?.places)) view.load(sketch, { refit: sketch?.isNew, anchor: sketch?.anchor });
    fill(layouts, segmented(LAYOUTS, state.layout ?? "auto", (layout) => update({ layout })));
    help.textContent = sketch?.revision ? "Drag nodes, or use the arrow keys and A to add" : "Only a YAML tree can be edited here";
  });
  on("sketch tick program view", paint);
  on("sketch selected findings", markNodes);
  on("selected", ({ selected }) => view.reveal(selected));
  return panel("canvas", [view.search, spacer(), layouts],
    h("div", { class: "viewport" }, view.sheet, view.trail), h("footer", {}, legend, help, view.camera.controls()));
}
