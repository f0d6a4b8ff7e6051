// The agents of the watched one's space, with lines to those that its `pick` looked at on the tick on show.
import { Camera } from "./camera.js";
import { fill, h, panel, seriesColour, setText, spacer, title } from "./dom.js";
import { act, on, state } from "./store.js";

/** The space's edges, or else room for all its agents. */
function boundsOf({ size, charts, own }) {
  if (size) return [0, 0, ...size];
  const points = [own, ...charts.flatMap((chart) => chart.points)];
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => [Math.min, Math.max].map((end) => end(...points.map((point) => point[axis]))));
  const room = 0.1 * Math.max(right - left, bottom - top, 10);
  return [left - room, top - room, right - left + 2 * room, bottom - top + 2 * room];
}

export function spacePanel() {
  const canvas = h("canvas", { class: "sheet", role: "img", "aria-label": "Map of the space" });
  const [key, note] = [h("div", { class: "legend" }), h("span", { class: "muted" })];
  let [bounds, framed, isDue] = [[0, 0, 1, 1], "", false];

  function paint() {
    isDue = false;
    const { space, tick, timeline } = state;
    if (!space || !canvas.clientWidth) return;
    [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
    const [pen, style] = [canvas.getContext("2d"), getComputedStyle(canvas)];
    const at = ([x, y]) => [camera.x + (x - bounds[0]) * camera.scale, camera.y + (y - bounds[1]) * camera.scale];
    const stroke = (colour, width, trace) => {
      Object.assign(pen, { strokeStyle: style.getPropertyValue(colour), lineWidth: width }).beginPath();
      trace();
      pen.stroke();
    };
    pen.scale(devicePixelRatio, devicePixelRatio);
    if (space.size) stroke("--line", 1.5, () => pen.rect(...at([0, 0]), space.size[0] * camera.scale, space.size[1] * camera.scale));
    for (const [point, verdict] of tick?.sightings ?? []) {
      stroke({ chosen: "--success", passed: "--faint-ink", refused: "--line" }[verdict], verdict === "chosen" ? 2.5 : 1, () => (pen.moveTo(...at(space.own)), pen.lineTo(...at(point))));
    }
    space.charts.forEach(({ points }, number) => {
      const radius = points.length > 500 ? 1.8 : 3.5;
      Object.assign(pen, { fillStyle: seriesColour(number) }).beginPath();
      for (const [x, y] of points.map(at)) pen.roundRect(x - radius, y - radius, 2 * radius, 2 * radius, radius);
      pen.fill();
    });
    stroke("--ink", 2, () => pen.arc(...at(space.own), 8, 0, 2 * Math.PI));
    const isAhead = tick?.number < timeline?.last && !timeline.has_map;
    canvas.classList.toggle("outdated", isAhead);
    setText(note, isAhead ? "This tick’s map was not kept, so the latest is faded" : space.stride > 1 ? `One agent in ${space.stride} is drawn` : "Click an agent to select it");
  }

  function repaint() {
    if (!isDue) requestAnimationFrame(paint);
    isDue = true;
  }

  const camera = new Camera(canvas, {
    mostFit: 1e6, mostZoom: 1e6, margin: 12, onmove: repaint,
    onclick(event) {
      const [x, y] = camera.pointOf(event);
      act("select_near", { x: x + bounds[0], y: y + bounds[1] });
    },
  });
  on("space tick theme view", ({ space, about, view }) => {
    if (!space || view !== "space") return;
    const isOutside = !space.size && [0, 1].some((axis) => space.own[axis] < bounds[axis] || space.own[axis] > bounds[axis] + bounds[axis + 2]);
    if (framed !== (framed = `${about.number} ${space.size}`) || isOutside) camera.frame(...(bounds = boundsOf(space)).slice(2), true);
    fill(key, space.charts.map(({ name, count }, number) => h("span", { class: "swatched", colour: seriesColour(number) }, `${name} ${count.toLocaleString("en")}`)));
    repaint();
  });
  return panel("space", [title("Space"), spacer(), note], h("div", { class: "viewport" }, canvas), h("footer", {}, key, camera.controls()));
}
