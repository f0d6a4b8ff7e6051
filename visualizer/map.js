// The map panel: clicking selects a critter, or places one.
import { Camera } from "./camera.js";
import { button, fill, h, panel, setText, spacer } from "./dom.js";
import { CRITTER, FOOD, MapPainter, ROCK, centreOf, extentOf, hexAt, positionAt, unpacked } from "./hexes.js";
import { act, on, state, update } from "./store.js";
import { worldTools } from "./world_tools.js";

export const COMPASS = ["north", "north-east", "south-east", "south", "south-west", "north-west"];

const MOST_PACKED_FOOD = 2 ** 29 - 1;
const MOVES = { ArrowUp: [0, 2], ArrowDown: [0, -2], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };

function describe(world, hex) {
  const { kind, amount, direction, size, species } = unpacked(hex);
  if (kind === CRITTER) return `${world.species[species]}, size ${size}${size === 63 ? "+" : ""}, facing ${COMPASS[direction]}`;
  return kind === FOOD ? `${amount.toLocaleString("en")}${amount === MOST_PACKED_FOOD ? " or more" : ""} food` : kind === ROCK ? "rock" : "empty";
}

export function mapPanel() {
  const canvas = h("canvas", { class: "sheet", tabindex: 0, "aria-label": "Map" });
  const [readout, prompt] = [h("span", { id: "readout", role: "status" }), h("div", { class: "prompt", hidden: true })];
  const painter = new MapPainter(canvas);
  let [hovered, size, isDue] = [null, "", false];

  function paint() {
    isDue = false;
    const { world, hexes, theme, values, mind } = state;
    if (!world || !hexes || !canvas.clientWidth || !canvas.clientHeight) return;
    const watched = mind?.is_alive && values?.Critter;
    painter.paint(world, hexes, camera, theme, [watched && [+watched.x, +watched.y, 1], hovered && [...hovered, 0.35]].filter(Boolean));
    const isAhead = state.tick?.number < state.timeline?.last && !state.timeline.has_map;
    const usual = isAhead ? "This step’s map was not kept, so the latest is faded. The ring shows where the critter was." : "Scroll to zoom · drag to pan · click a critter, or use the arrows and Enter";
    canvas.classList.toggle("outdated", isAhead);
    setText(readout, hovered ? `(${hovered.join(", ")}) ${describe(world, hexAt(world, hexes, ...hovered))}` : usual);
  }

  function repaint() {
    if (!isDue) requestAnimationFrame(paint);
    isDue = true;
  }

  const camera = new Camera(canvas, {
    mostFit: 40, mostZoom: 60, margin: 8, onmove: repaint,
    onclick: (event) => choose(positionAt(state.world, camera.pointOf(event))),
  });

  function choose(hex) {
    if (hex && state.placing) act("add_critters", { ...state.placing.file, hex });
    else if (hex) act("select_at", { x: hex[0], y: hex[1] });
  }

  canvas.onkeydown = (event) => {
    const [{ world, values }, move] = [state, MOVES[event.key]];
    if (event.key === "Enter") choose(hovered);
    if ("+=-".includes(event.key) && !event.ctrlKey && !event.metaKey) camera.zoom(event.key === "-" ? 1 / 1.4 : 1.4);
    if (!move) return;
    event.preventDefault();
    const [x, y] = hovered ?? (values?.Critter ? [+values.Critter.x, +values.Critter.y] : [0, 0]);
    // Columns are staggered, so a step sideways goes up and down by turns.
    const next = hovered ? [x + move[0], move[0] ? (y % 2 || y + 1 === world.height ? y - 1 : y + 1) : y + move[1]] : [x, y];
    hovered = next[0] >= 0 && next[0] < world.width && next[1] >= 0 && next[1] < world.height ? next : hovered;
    camera.reveal(/** @type {[number, number]} */ (centreOf(world, hovered[0], hovered[1])));
    repaint();
  };
  canvas.onpointermove = canvas.onpointerleave = (event) => {
    hovered = event.type === "pointermove" && state.world ? positionAt(state.world, camera.pointOf(event)) : null;
    repaint();
  };
  addEventListener("keydown", ({ key }) => key === "Escape" && state.placing && update({ placing: null }));

  on("world hexes values timeline theme about", ({ world, about }) => {
    if (world && size !== (size = `${about.number} ${world.width} ${world.height}`)) {
      hovered = null;
      if (state.placing) update({ placing: null });
      camera.frame(...extentOf(world), true);
    }
    repaint();
  });
  on("placing", ({ placing }) => {
    prompt.hidden = !placing;
    canvas.classList.toggle("placing", Boolean(placing));
    fill(prompt, h("span", {}, `Click empty hexes to place ${placing?.label}`), button("Done", () => update({ placing: null })));
  });
  const [making, keeping] = worldTools();
  return panel("map", [making, spacer(), keeping], h("div", { class: "viewport" }, canvas, prompt), h("footer", {}, readout, camera.controls()));
}
