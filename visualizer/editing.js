// What the editor's panels share: the chosen program, its sketch, the selected node, and the queue of changes.
//
// The parts of the state that this keeps are `program`, `sketch`, `selected` (a place of the sketch), `vocabulary`
// and `findings`. An address is a file with a route through its YAML.
import { ask, coalesced, on, state, toast, update } from "./store.js";

const CHECK_DELAY_MS = 200;

export const addressOf = (place) => {
  const { file, route } = state.sketch?.places[place] ?? {};
  return route ? [file, route] : null;
};
export const isSameAddress = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** Each panel that holds typing which is not yet sent adds a function that sends it. */
export const senders = [];
export const sendTyping = () => Promise.all(senders.map((send) => send()));

let [wantedId, wantedAt, sketchKey, checking] = [sessionStorage.getItem("program"), null, null, null];
/** @type {Promise<unknown>} */
let queue = Promise.resolve();

export function chooseProgram(id) {
  sessionStorage.setItem("program", (wantedId = id));
  followPrograms();
}

function followPrograms() {
  const program = state.programs.find(({ id }) => id === wantedId) ?? state.programs[0] ?? null;
  if (program?.id !== state.program?.id) Object.assign(state, { selected: null, sketchInside: null, findings: null });
  update({ program });
}

/** The place with this address, or with the longest start of it. Of a subtree's uses, the nearest is taken. */
function placeOf({ places }, at, near) {
  for (let length = at?.[1].length ?? 0; length > 0; length--) {
    const wanted = at[1].slice(0, length).join("\n");
    const found = [...places.keys()].filter((index) => places[index].file === at[0] && places[index].route?.join("\n") === wanted);
    if (found.length) return found.sort((one, other) => Math.abs(one - near) - Math.abs(other - near))[0];
  }
  return null;
}

/** The closest node above the selected one that an edit has left alone: its place before, and its place now. */
function anchorFor(sketch, selected) {
  const old = state.sketch;
  for (let at = sketch.places[selected]?.parent; old && at != null; at = sketch.places[at].parent) {
    if (isSameAddress(old.places[at]?.route, sketch.places[at].route)) return [at, at];
  }
  return old && [old.root, sketch.root];
}

const loadSketch = coalesced(async () => {
  const { program, documents, folds, mind, view, sketchInside: inside = null, layout = "auto" } = state;
  const key = JSON.stringify([program?.id, program?.is_current, documents.map(({ revision }) => revision), folds, mind?.scene, inside, layout]);
  if (view !== "editor" || key === sketchKey) return;
  const drawn = program?.has_tree ? await ask("sketch", { program: program.id, inside, layout }).catch(() => null) : null;
  const isSameTree = state.sketch?.program === program?.id;
  sketchKey = key;
  checkSoon();
  // A text that cannot be read leaves the last good picture up.
  if (!drawn) return update({ sketch: isSameTree && state.sketch ? { ...state.sketch, isOutdated: true } : null });
  const at = wantedAt ?? (isSameTree ? addressOf(state.selected) : null);
  const selected = placeOf(drawn, at, state.selected ?? 0) ?? (drawn.places[drawn.root].is_hole ? drawn.root : null);
  const isNew = !isSameTree || !isSameAddress([drawn.trail, layout], [state.sketch?.trail, state.sketch?.layout]);
  wantedAt = null;
  update({ sketch: { ...drawn, layout, isNew, program: program.id, anchor: isNew ? null : anchorFor(drawn, selected) }, selected });
});

const check = coalesced(async () => {
  const id = state.program?.id;
  if (!id) return update({ findings: [], vocabulary: {} });
  const vocabulary = await ask("vocabulary", { program: id }).catch(() => null);
  if (vocabulary?.words && !isSameAddress(vocabulary, state.vocabulary)) update({ vocabulary });
  const [asked, findings] = [sketchKey, await ask("findings", { program: id }).catch(() => null)];
  if (findings && asked === sketchKey) update({ findings, isChecking: false });
});

function checkSoon() {
  clearTimeout(checking);
  checking = setTimeout(check, state.findings ? CHECK_DELAY_MS : 0);
  update({ isChecking: true });
}

/** Changes are made one after another, each on the diagram that the one before has left. */
export function inTurn(work) {
  const turn = queue.then(work);
  queue = turn.catch(() => {});
  return turn;
}

/** `argumentsOf` may be a function, which is called in the gesture's turn. With `how` "tried", nothing changes. */
export async function gesture(name, argumentsOf, how = "made") {
  if (how === "made") await sendTyping();
  return inTurn(async () => {
    await loadSketch();
    if (!state.sketch || state.sketch.isOutdated) throw new Error("The text cannot be read. Mend it, or undo.");
    const parameters = typeof argumentsOf === "function" ? argumentsOf() : argumentsOf;
    const { at, ...changes } = await ask("gesture", { program: state.program.id, seen: state.sketch.revision ?? 0, name, arguments: parameters, how });
    if (how === "tried") return;
    if (how === "made") wantedAt = at;
    update(changes);
    await loadSketch();
    if (wantedAt) update({ selected: placeOf(state.sketch, wantedAt, state.selected) });
    wantedAt = null;
  });
}

/** As `gesture`, but a refusal is shown. Gives whether it was made. */
export const attempt = (name, argumentsOf) => gesture(name, argumentsOf).then(() => true, (error) => (toast(error.message, "error"), false));

/** The arguments of a gesture on the node that is selected when its turn comes. */
export const onSelected = (others = {}) => () => {
  const at = addressOf(state.selected);
  if (!at) throw new Error("Select a node first.");
  return { at, ...others };
};

export async function undo(isRedo = false) {
  await sendTyping();
  await inTurn(async () => {
    if (!state.history[isRedo ? "can_redo" : "can_undo"]) return;
    update(await ask("undo", { is_redo: isRedo }));
    await loadSketch();
  }).catch((error) => toast(error.message, "error"));
}

export function startEditing() {
  let watched;
  on("mind", ({ mind, isPlayingBack }) => {
    if (isPlayingBack) return;
    // The editor follows a new selection, but a reload of the page keeps its choice.
    if (watched !== undefined && watched !== (mind?.key ?? null) && mind) wantedId = mind.program;
    watched = mind?.key ?? null;
  });
  on("programs mind", followPrograms);
  on("program documents folds view sketchInside layout connected", loadSketch);
}
