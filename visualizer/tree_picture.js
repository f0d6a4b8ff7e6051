// A tree's Graphviz diagram. It is built once, and each tick only changes attributes that the style sheet colours.
import { fill, svg } from "./dom.js";

// A recording may come from anyone, so only plain shapes and text are copied out of its SVG.
const SAFE_ELEMENTS = new Set(["g", "path", "polygon", "polyline", "ellipse", "text"]);
const SAFE_ATTRIBUTES = new Set(["class", "transform", "d", "points", "cx", "cy", "rx", "ry", "x", "y", "text-anchor", "font-size", "font-weight"]);
const STATE_NAMES = { s: "success", f: "failure", r: "running", h: "halted", k: "skipped", w: "waiting" };
export const SIGNS = { running: "▶", success: "✓", failure: "✗", halted: "■", skipped: "»", waiting: "…" };

function copySafely(source, target, named) {
  for (let child = source.firstElementChild; child; child = child.nextElementSibling) {
    if (!SAFE_ELEMENTS.has(child.localName)) continue;
    const copy = document.createElementNS(target.namespaceURI, child.localName);
    for (const name of child.getAttributeNames()) {
      const value = child.getAttribute(name);
      if (SAFE_ATTRIBUTES.has(name) || (name === "fill" && value === "none")) copy.setAttribute(name, value);
      else if (name === "id") named.set(value, copy);
    }
    if (child.localName === "text") copy.textContent = child.textContent;
    else copySafely(child, copy, named);
    target.append(copy);
  }
}

const parseSvg = (text) => new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
/** The frame of a diagram in two parts, and then the markup of each shape and line. */
const partsOf = (text) => text.replace(/<\/g><\/svg>\s*$/, "").split(/(?=<g id=")/);
const idOf = (part) => part.split('"', 2)[1];
const numbersIn = (text) => (text?.match(/-?[\d.]+/g) ?? []).map(Number);
/** Where a part is: a node has a transform, and a line or a panel only its points. */
const whereIs = (part) => (part.includes(' class="node ') ? / (transform)="([^"]*)"/g : / (d|points)="([^"]*)"/g);

/** A part without its id and its position. Two that are alike in this can stand in for each other. */
const likenessOf = (part) => part.slice(part.indexOf(" class=")).replace(whereIs(part), "");

function move(group, part) {
  [...part.matchAll(whereIs(part))].forEach(([, name, value], at) => (name === "transform" ? group : group.children[at]).setAttribute(name, value));
}

/** The top right corner, or with `side` -1 the left, and with `up` -1 the bottom. Measuring would force a layout. */
function corner(node, side, up = 1) {
  const shape = node.firstElementChild ?? node;
  const [left = 0, top = 0] = numbersIn(node.getAttribute("transform"));
  if (shape.localName === "ellipse") {
    const [cx, cy, rx, ry] = ["cx", "cy", "rx", "ry"].map((name) => +shape.getAttribute(name));
    return [left + cx + side * 0.8 * rx, top + cy - up * 0.7 * ry];
  }
  const numbers = numbersIn(shape.getAttribute("points") ?? shape.getAttribute("d"));
  let best = [numbers[0] ?? 0, numbers[1] ?? 0];
  for (let at = 2; at + 1 < numbers.length; at += 2) {
    if (side * numbers[at] - up * numbers[at + 1] > side * best[0] - up * best[1]) best = [numbers[at], numbers[at + 1]];
  }
  return [left + best[0], top + best[1]];
}

export class TreePicture {
  element = svg("g", { class: "tree" });
  #named = new Map();
  #layers = { cluster: svg("g"), edge: svg("g"), node: svg("g") };
  #marks = svg("g", { class: "marks" });
  #dots = svg("g");
  #badges = new Map();
  #looks = [];
  #marked = new Map();
  #parts;
  width = 1;
  height = 1;

  constructor({ svg: text, places }) {
    const parsed = parseSvg(text);
    this.#parts = new Map(partsOf(text).slice(2).map((part) => [idOf(part), part]));
    this.places = places;
    copySafely(parsed, this.element, this.#named);
    const graph = this.element.firstElementChild ?? this.element.appendChild(svg("g"));
    for (const [id, part] of this.#named) if (part.parentNode === graph) this.#add(id, part);
    graph.append(...Object.values(this.#layers), this.#marks, this.#dots);
    this.#measure(parsed);
  }

  /** An edit changes few shapes, though it may move and renumber all the others. Those are used again. */
  patch({ svg: text, places }) {
    this.showStates(null);
    for (const name of this.#marked.keys()) this.mark(name, []);
    this.#badges.clear();
    this.#looks = [];
    fill(this.#marks);
    const [opening, graph, ...parts] = partsOf(text);
    const [before, elements, spare] = [this.#parts, this.#named, new Map()];
    [this.#parts, this.#named, this.places] = [new Map(parts.map((part) => [idOf(part), part])), new Map(), places];
    const unplaced = [];
    for (const [id, part] of this.#parts) {
      const old = before.get(id);
      if (old === undefined || (old !== part && likenessOf(old) !== likenessOf(part))) unplaced.push(part);
      else if (this.#named.set(id, elements.get(id)) && before.delete(id) && old !== part) move(elements.get(id), part);
    }
    for (const [id, part] of before) spare.set(likenessOf(part), [...(spare.get(likenessOf(part)) ?? []), elements.get(id)]);
    const fresh = unplaced.filter((part) => {
      const element = spare.get(likenessOf(part))?.shift();
      if (element) move(this.#add(idOf(part), element), part);
      return !element;
    });
    for (const element of [...spare.values()].flat()) element.remove();
    const made = new Map();
    copySafely(parseSvg(`<svg>${fresh.join("")}</svg>`), svg("g"), made);
    for (const [id, element] of made) this.#add(id, element);
    const frame = parseSvg(`${opening}${graph}</g></svg>`);
    this.element.firstElementChild.setAttribute("transform", frame.firstElementChild.getAttribute("transform"));
    this.#measure(frame);
  }

  /** The middle of a node, or of the one that hides it. Measuring would force a layout. */
  centre(index) {
    const node = this.nearest(index);
    const [x = 0, y = 0] = numbersIn(node?.getAttribute("transform"));
    return node && [this.origin[0] + x, this.origin[1] + y];
  }

  /** The area of each node that is drawn. */
  boxes() {
    return [...this.places.keys()].filter((place) => this.node(place)).map((place) => {
      const [{ x, y, width, height }, [left, top]] = [this.node(place).getBBox(), this.centre(place)];
      return { place, left: left + x, top: top + y, width, height };
    });
  }

  wordsOf(index) {
    return ["n", "g", "r"].map((kind) => this.#named.get(kind + index)?.textContent ?? "").join(" ");
  }

  node(index) {
    return this.#named.get(`n${index}`);
  }

  /** The node itself or, if it is folded away, the one that hides it. */
  nearest(index) {
    for (let at = index; at != null && this.places[at]; at = this.places[at].parent < at ? this.places[at].parent : null) {
      if (this.node(at)) return this.node(at);
    }
    return null;
  }

  /** A tick's `states` has a letter for each place. Without a tick, nodes have the colours of their families. */
  showStates(tick) {
    this.element.dataset.mode = tick ? "status" : "plain";
    const barred = new Set(tick?.barred);
    this.places.forEach((_, index) => {
      const name = STATE_NAMES[tick?.states?.[index]];
      // A guard has its own verdict, unless the tick did not reach it.
      const guard = barred.has(index) ? "failure" : ["halted", "waiting"].includes(name) ? name : "success";
      this.#paint(index, name ?? "idle", SIGNS[name] ?? "", 0, name ? guard : "idle");
    });
  }

  showVisits(visits) {
    this.element.dataset.mode = "heat";
    const most = Math.log1p(visits.reduce((a, b) => Math.max(a, b), 1));
    const short = new Intl.NumberFormat("en", { notation: "compact" });
    this.places.forEach((_, index) => {
      const count = visits[index] ?? 0;
      this.#paint(index, count ? "visited" : "idle", count ? short.format(count) : "", Math.log1p(count) / most);
    });
  }

  /** Gives a class to these places and to no others. */
  mark(name, indexes) {
    const nodes = new Set(indexes.map((index) => this.nearest(index)).filter(Boolean));
    for (const node of this.#marked.get(name) ?? []) if (!nodes.has(node)) node.classList.remove(name);
    for (const node of nodes) node.classList.add(name);
    this.#marked.set(name, nodes);
  }

  showBreakpoints(indexes) {
    fill(this.#dots, indexes.map((index) => this.nearest(index)).filter(Boolean).map((node) => {
      const [cx, cy] = corner(node, -1);
      return svg("circle", { class: "breakpoint", cx, cy, r: 6.5 });
    }));
  }

  #measure(root) {
    const [, , width, height] = (root.getAttribute("viewBox") ?? "").split(" ").map(Number);
    [this.width, this.height] = [width || 1, height || 1];
    this.origin = [...numbersIn(this.element.firstElementChild.getAttribute("transform")), 0, 0];
  }

  #add(id, element) {
    const layer = this.#layers[["cluster", "edge"].find((name) => element.classList.contains(name)) ?? "node"];
    if (/^[ng]\d+$/.test(id)) element.setAttribute("data-place", id.slice(1));
    if (element.parentNode !== layer) layer.append(element);
    this.#named.set(id, element);
    return element;
  }

  #paint(index, name, sign, heat, guardName = name) {
    const [node, look] = [this.node(index), `${name} ${sign} ${heat.toFixed(1)} ${guardName}`];
    if (!node || this.#looks[index] === look || (name === "idle" && !this.#looks[index])) return;
    this.#looks[index] = look;
    const [edge, badge] = [this.#named.get(`e${index}`), this.#badge(index, node)];
    const guard = this.#named.get(`g${index}`);
    for (const part of [node, edge, badge, guard]) {
      if (name === "idle") part?.removeAttribute("data-state");
      else part?.setAttribute("data-state", part === guard ? guardName : name);
      if (name === "visited") part?.style.setProperty("--heat", `${Math.round(heat * 100)}%`);
    }
    if (name === "idle") return;
    const width = sign.length > 1 ? 10 + 6.5 * sign.length : 16;
    if (badge.lastChild.textContent !== sign) {
      badge.firstChild.setAttribute("x", -width / 2);
      badge.firstChild.setAttribute("width", width);
      badge.lastChild.textContent = sign;
    }
    // Siblings share a stretch of line, so the one that matters goes on top.
    if (edge && ["running", "success", "visited"].includes(name)) this.#layers.edge.append(edge);
  }

  #badge(index, node) {
    if (!this.#badges.has(index)) {
      // At the top it would cover the end of a guard.
      const [x, y] = corner(node, 1, -1);
      const badge = svg("g", { class: "sign", transform: `translate(${x || 0} ${y || 0})` },
        svg("rect", { y: -8, height: 16, rx: 8 }), svg("text", { y: 3.5, "text-anchor": "middle" }));
      this.#marks.append(badge);
      this.#badges.set(index, badge);
    }
    return this.#badges.get(index);
  }
}
