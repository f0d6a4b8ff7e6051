// Dragging a node over a diagram. The server tries each drop as the pointer reaches it, and says why not.
import { DRAG_PIXELS } from "./camera.js";
import { fill, h, withCode } from "./dom.js";
import { addressOf } from "./editing.js";
import { state } from "./store.js";

const REACH_PIXELS = 36;
const EDGE_PIXELS = 24;
const WORDS = { before: "Before", after: "After", into: "Into", around: "Around" };

/** Whether a node's neighbours stand beside it, and not above and below it. */
function isInARow(view, place) {
  const { parent } = state.sketch.places[place];
  const [own, sibling, above] = [place, view.childrenOf(parent ?? Infinity).find((each) => each !== place), parent].map((each) => view.tree.node(each) && view.tree.centre(each));
  if (sibling) return Math.abs(sibling[0] - own[0]) > Math.abs(sibling[1] - own[1]);
  return !above || Math.abs(above[0] - own[0]) < 5;
}

/** A node's ends stand for the places beside it, its middle for its inside, and its top for wrapping it. */
function targetAt(view, boxes, [x, y], load) {
  const gap = ({ left, top, width, height }) => Math.hypot(Math.max(left - x, 0, x - left - width), Math.max(top - y, 0, y - top - height));
  const box = boxes.reduce((best, each) => (gap(each) < gap(best) ? each : best));
  const place = state.sketch.places[box.place];
  if ((gap(box) * view.camera.scale > REACH_PIXELS && boxes.length > 1) || box.place === load.source) return null;
  const isRow = isInARow(view, box.place);
  const [across, down] = [(x - box.left) / box.width, (y - box.top) / box.height];
  const [along, depth] = isRow ? [across, down] : [down, across];
  const end = place.is_leaf && !load.canWrap ? 0.5 : 0.25;
  let where = along < end ? "before" : along >= 1 - end ? "after" : "into";
  if (place.is_hole && (boxes.length === 1 || (along > 0 && along < 1))) where = "into";
  else if (where === "into" && load.canWrap && (place.is_leaf || depth < (isRow ? 0.25 : 0.15))) where = "around";
  return { box, where, isRow, label: place.is_hole && where === "into" ? "Here" : `${WORDS[where]} ${place.label}` };
}

function showMarker(marker, { box, where, isRow }, { x, y, scale }) {
  let { left, top, width, height } = box;
  if (where === "before" || where === "after") {
    const offset = where === "before" ? -5 : 5 + (isRow ? width : height);
    [left, top, width, height] = isRow ? [left + offset, top, 0, height] : [left, top + offset, width, 0];
  }
  Object.assign(marker.style, { left: `${x + left * scale}px`, top: `${y + top * scale}px`, width: `${width * scale}px`, height: `${height * scale}px` });
  marker.dataset.where = where;
}

/** `test` and `drop` are given an address and where to go from it. A press that never moves calls `onclick`. */
export function dragOnto(view, down, load, { onclick, test, drop }) {
  const [over, { camera }, sketch] = [new AbortController(), view, state.sketch];
  const [note, marker] = [h("small"), h("div", { class: "drop-marker", hidden: true })];
  const ghost = h("div", { class: "ghost", role: "status" }, h("b", {}, load.label), note);
  let [boxes, target, targetKey] = [null, null, ""];

  function end() {
    over.abort();
    ghost.remove();
    marker.remove();
  }

  function follow(move) {
    if (!boxes && Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) <= DRAG_PIXELS) return;
    if (!view.tree || state.sketch?.places !== sketch?.places) return end();
    if (!boxes) {
      boxes = view.tree.boxes().filter(({ place }) => addressOf(place));
      document.body.append(ghost);
      view.sheet.append(marker);
    }
    ghost.style.translate = `${Math.min(move.clientX + 14, innerWidth - ghost.offsetWidth - 4)}px ${move.clientY + 16}px`;
    const { left, right, top, bottom } = view.sheet.getBoundingClientRect();
    const isInside = move.clientX > left && move.clientX < right && move.clientY > top && move.clientY < bottom;
    const push = (at, low, high) => (at < low + EDGE_PIXELS ? 12 : at > high - EDGE_PIXELS ? -12 : 0) / camera.scale;
    if (isInside && !camera.showsAll()) camera.shift(push(move.clientX, left, right), push(move.clientY, top, bottom));
    target = isInside && boxes.length ? targetAt(view, boxes, camera.pointOf(move), load) : null;
    marker.hidden = !target;
    if (target) showMarker(marker, target, camera);
    const key = target ? `${target.box.place} ${target.where}` : "";
    if (key === targetKey) return;
    targetKey = key;
    fill(note, target?.label);
    for (const part of [ghost, marker]) part.classList.remove("refused");
    if (!target) return;
    test(addressOf(target.box.place), target.where).catch((error) => {
      if (key !== targetKey) return;
      fill(note, withCode(error.message));
      for (const part of [ghost, marker]) part.classList.add("refused");
    });
  }

  const { signal } = over;
  addEventListener("pointermove", follow, { signal });
  addEventListener("pointercancel", end, { signal });
  addEventListener("keydown", (event) => event.key === "Escape" && (event.stopPropagation(), end()), { signal, capture: true });
  addEventListener("pointerup", () => {
    end();
    if (!boxes) onclick();
    else if (target) drop(addressOf(target.box.place), target.where);
  }, { signal });
}
