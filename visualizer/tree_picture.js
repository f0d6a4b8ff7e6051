// A tree's Graphviz diagram. It is built once, and each tick only changes attributes that the style sheet colours.
import { fill, svg } from "./dom.js";

// A recording may come from anyone, so only plain shapes and text are copied out of its SVG.
const SAFE_ELEMENTS = new Set(["g", "path", "polygon", "polyline", "ellipse", "text"]);
const SAFE_ATTRIBUTES = new Set(["class", "transform", "d", "points", "cx", "cy", "rx", "ry", "x", "y", "text-anchor", "font-size", "font-weight"]);
const STATE_NAMES = { s: "success", f: "failure", r: "running", h: "halted", k: "skipped" };
export const SIGNS = { running: "▶", success: "✓", failure: "✗", halted: "■", skipped: "»" };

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

/** Moves `group` from where `before` has it to where `part` does. False if they differ in more than that. */
function move(group, before, part) {
  const where = whereIs(part);
  if (part.replace(where, "") !== before.replace(where, "")) return false;
  [...part.matchAll(where)].forEach(([, name, value], at) => (name === "transform" ? group : group.children[at]).setAttribute(name, value));
  return true;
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
  #marks = svg("g", { class: "marks" });
  #dots = svg("g");
  #aboveEdges = svg("g");
  #badges = new Map();
  #looks = [];
  #parts;

  constructor({ svg: text, places }) {
    const parsed = parseSvg(text);
    this.#parts = partsOf(text);
    this.places = places;
    this.#measure(parsed);
    copySafely(parsed, this.element, this.#named);
    this.element.firstElementChild?.append(this.#marks, this.#dots);
    [...this.element.querySelectorAll(".edge")].at(-1)?.after(this.#aboveEdges);
    places.forEach((_, index) => this.#tag(index));
  }

  /** Most edits change few shapes, and only move others. That is far quicker than building anew, which false asks for. */
  patch({ svg: text, places }) {
    const [before, parts] = [this.#parts, partsOf(text)];
    const fits = (part, at) => at < 2 || idOf(part) === idOf(before[at]);
    if (parts.length !== before.length || places.length !== this.places.length || !parts.every(fits)) return false;
    const frame = parseSvg(`${parts[0]}${parts[1]}</g></svg>`);
    this.#measure(frame);
    this.element.firstElementChild.setAttribute("transform", frame.firstElementChild.getAttribute("transform"));
    const changed = [];
    parts.forEach((part, at) => {
      if (at < 2 || part === before[at]) return;
      const [id, index] = [idOf(part), +idOf(part).slice(1)];
      this.#paint(index, "idle", "", 0);
      this.#badges.get(index)?.remove();
      this.#badges.delete(index);
      if (!move(this.#named.get(id), before[at], part)) changed.push(part);
    });
    const named = new Map();
    copySafely(parseSvg(`<svg>${changed.join("")}</svg>`), svg("g"), named);
    for (const [id, element] of named) {
      this.#named.get(id).replaceWith(element);
      this.#named.set(id, element);
      this.#tag(+id.slice(1));
    }
    [this.#parts, this.places] = [parts, places];
    return true;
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

  /** `states` has a letter for each place. Without them, nodes have the colours of their families. */
  showStates(states) {
    this.element.dataset.mode = states ? "status" : "plain";
    this.places.forEach((_, index) => {
      const name = STATE_NAMES[states?.[index]];
      this.#paint(index, name ?? "idle", SIGNS[name] ?? "", 0);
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
    for (const marked of this.element.querySelectorAll(`.${name}`)) marked.classList.remove(name);
    for (const index of indexes) this.nearest(index)?.classList.add(name);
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
  }

  #tag(index) {
    for (const kind of "ng") this.#named.get(kind + index)?.setAttribute("data-place", index);
  }

  #paint(index, name, sign, heat) {
    const [node, look] = [this.node(index), `${name} ${sign} ${heat.toFixed(1)}`];
    if (!node || this.#looks[index] === look || (name === "idle" && !this.#looks[index])) return;
    this.#looks[index] = look;
    const [edge, badge] = [this.#named.get(`e${index}`), this.#badge(index, node)];
    for (const part of [node, edge, badge, this.#named.get(`g${index}`)]) {
      if (name === "idle") part?.removeAttribute("data-state");
      else part?.setAttribute("data-state", name);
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
    if (edge && ["running", "success", "visited"].includes(name)) this.#aboveEdges.before(edge);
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
