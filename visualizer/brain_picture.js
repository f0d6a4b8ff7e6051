// A brain: inputs on the left and outputs on the right, lit by their values on one tick.
import { setText, svg } from "./dom.js";

const [ROW, COLUMN, RADIUS, LETTER] = [46, 130, 15, 7.8];

const widthOf = (column = []) => LETTER * Math.max(0, ...column.map(([name]) => name.length));

export class BrainPicture {
  element = svg("g", { class: "brain" });

  constructor({ neurons, links, delayed = [] }) {
    const layers = [...new Set(neurons.map(([, layer]) => layer))].sort((a, b) => a - b);
    const columns = layers.map((layer) => neurons.filter(([, its]) => its === layer));
    const gap = Math.max(COLUMN, 360 / Math.max(layers.length - 1, 1), ...columns.slice(1, -1).map((column) => 0.8 * widthOf(column)));
    const [left, right] = [columns[0], columns.at(-1)].map((column) => widthOf(column) + 2 * RADIUS);
    const rows = ROW * Math.max(1, ...columns.map((column) => column.length));
    this.width = left + gap * (layers.length - 1) + right;
    this.height = rows + ROW / 2;
    this.neurons = neurons.map((neuron) => {
      const depth = layers.indexOf(neuron[1]);
      const x = left + gap * depth;
      const y = ROW / 2 + (rows * (columns[depth].indexOf(neuron) + 0.5)) / columns[depth].length;
      const side = depth === 0 ? -1 : depth === layers.length - 1 ? 1 : 0;
      const value = svg("text", { class: "value", y: 3.5, "text-anchor": "middle" });
      const group = svg("g", { class: "neuron", transform: `translate(${x} ${y})` },
        svg("title", {}, neuron[0]), svg("circle", { r: RADIUS }), value,
        side === 0 && svg("text", { class: "name", y: RADIUS + 10, "text-anchor": "middle" }, neuron[0]),
        side !== 0 && svg("text", { x: side * (RADIUS + 8), y: 4.5, "text-anchor": side < 0 ? "end" : "start" }, neuron[0]));
      return { name: neuron[0], x, y, group, value };
    });
    const strongest = Math.max(1e-9, ...links.map(([, , weight]) => Math.abs(weight)));
    this.links = links.map((link, index) => [...link, delayed.includes(index)]).filter(([from, to]) => this.neurons[from] && this.neurons[to]).map(([from, to, weight, isDelayed]) => {
      const [a, b] = [this.neurons[from], this.neurons[to]];
      const path = svg("path", {
        class: `link${weight < 0 ? " negative" : ""}${isDelayed ? " delayed" : ""}`,
        d: a === b ? `M${a.x - 7} ${a.y - 12}c-16 -30 30 -30 14 0` : `M${a.x} ${a.y}C${a.x + gap / 2} ${a.y} ${b.x - gap / 2} ${b.y} ${b.x} ${b.y}`,
        "stroke-width": 0.6 + (3.4 * Math.abs(weight)) / strongest,
      });
      return { source: a.name, path };
    });
    this.element.append(...this.links.map(({ path }) => path), ...this.neurons.map(({ group }) => group));
  }

  /** `values` are by name, and empty if the tick did not reach the brain. */
  show(values = {}) {
    const valueOf = (name) => (Object.hasOwn(values, name) ? values[name] : null);
    const level = (name) => Math.min(Math.abs(valueOf(name) ?? 0), 1);
    for (const { name, group, value } of this.neurons) {
      const number = valueOf(name);
      group.classList.toggle("negative", number < 0);
      group.style.setProperty("--level", `${Math.round(level(name) * 55)}%`);
      setText(value, number === null ? "" : number.toFixed(Math.abs(number) < 10 ? 1 : 0));
    }
    for (const { source, path } of this.links) path.setAttribute("opacity", (0.22 + 0.65 * level(source)).toFixed(2));
  }
}
