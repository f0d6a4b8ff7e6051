// How many of each species there have been since the world was opened.
import { counted, fill, h, panel, seriesColour, setText, spacer, svg, title } from "./dom.js";
import { onCalmly } from "./store.js";

const MOST_SPECIES = 10;

/** The next of 10, 15, 20, 30, 40, 60, 80, 100 and so on. */
function roundedUp(count) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(count, 10)));
  return [1, 1.5, 2, 3, 4, 6, 8, 10].find((factor) => factor * unit >= count) * unit;
}

export function populationPanel() {
  const [note, key] = [h("span", { class: "muted" }), h("div", { class: "species" })];
  const plot = svg("svg", { viewBox: "0 0 1000 1000", preserveAspectRatio: "none", role: "img", "aria-label": "Population chart" });
  const [top, from, to] = ["top", "from", "to"].map((name) => h("small", { class: name }));
  onCalmly("world view", ({ world, view }) => {
    if (!world || view !== "world") return;
    const [samples, [last, counts]] = [[...world.history, world.now], world.now];
    const shown = [...counts.keys()].sort((a, b) => counts[b] - counts[a]).slice(0, MOST_SPECIES);
    // Rows keep their order while they can, but those that have died out go last.
    shown.sort((a, b) => +!counts[a] - +!counts[b] || a - b);
    const others = counts.length - shown.length;
    const [first] = samples[0];
    const most = roundedUp(Math.max(...samples.map(([, each]) => Math.max(0, ...shown.map((number) => each[number] ?? 0)))));
    fill(plot, shown.map((number) => svg("polyline", {
      stroke: seriesColour(number),
      points: samples.map(([step, each]) => [(1000 * (step - first)) / (last - first || 1), 1000 - (1000 * (each[number] ?? 0)) / most].map(Math.round)).join(" "),
    })));
    fill(key, shown.map((number) => h("div", {},
      h("span", { class: "swatched", colour: seriesColour(number), title: world.species[number] }, world.species[number]),
      h("b", {}, counts[number].toLocaleString("en")))), others > 0 && h("div", { class: "muted" }, `and ${others} more`));
    setText(note, `${counted(counts.reduce((a, b) => a + b, 0), "critter")} · ${others > 0 ? `the ${MOST_SPECIES} largest of ${counts.length} species · ` : ""}mutation ${world.mutation ? "on" : "off"}`);
    setText(top, most.toLocaleString("en"));
    setText(from, `step ${first.toLocaleString("en")}`);
    setText(to, last.toLocaleString("en"));
  });
  return panel("population", [title("Population"), spacer(), note], h("div", { class: "body" }, h("div", { class: "chart" }, plot, top, from, to), key));
}
