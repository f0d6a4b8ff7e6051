// A diagram with its camera, its search and its trail of subtrees. The mind and the editor each have one.
import { Camera } from "./camera.js";
import { button, fill, h, setText, svg } from "./dom.js";
import { TreePicture } from "./tree_picture.js";

const READABLE_SCALE = 0.45;

export class DiagramView {
  diagram = null;
  tree = null;
  #stage = svg("g");
  #found = [];
  #count = h("span", { class: "muted" });
  #field = h("input", { type: "search", placeholder: "Find a node", "aria-label": "Find a node" });

  /**
   * The handlers are `pick(place or null)`, `fold(place)`, `enter(use or null)`, and perhaps `press(event, place)`,
   * which takes over a drag that starts on a node.
   */
  constructor(handlers, mostFit) {
    this.handlers = handlers;
    this.sheet = h("div", { class: "sheet diagram" }, svg("svg", { role: "img", "aria-label": "Diagram" }, this.#stage));
    this.trail = h("div", { class: "trail", hidden: true });
    this.search = h("label", { class: "find" }, this.#count, this.#field);
    this.camera = new Camera(this.sheet, {
      mostFit, mostZoom: 3, margin: 10,
      onmove: () => this.#stage.setAttribute("transform", `translate(${this.camera.x} ${this.camera.y}) scale(${this.camera.scale})`),
      onclick: (event) => handlers.pick(placeAt(event)),
      onpress: (event) => placeAt(event) !== null && handlers.press?.(event, placeAt(event)),
    });
    this.sheet.ondblclick = (event) => placeAt(event) !== null && this.activate(placeAt(event));
    this.#field.oninput = () => this.#find();
    this.#field.onkeydown = (event) => {
      if (event.key === "Enter") this.#goToNext(event.shiftKey ? -1 : 1);
      if (event.key === "Escape") this.sheet.focus();
    };
  }

  childrenOf(place) {
    const { places } = this.diagram;
    return [...places.keys()].filter((index) => index > place && places[index].parent === place);
  }

  /** A double click enters a subtree, and folds or unfolds anything else. */
  activate(place) {
    const { use } = this.diagram.places[place];
    if (use && !this.diagram.folded.includes(place)) this.handlers.enter?.(use);
    else if (this.childrenOf(place).length) this.handlers.fold?.(place);
  }

  focusSearch() {
    this.#field.select();
    this.#field.focus();
  }

  /** `anchor` is a place of the old diagram and one of the new, which then stays where it was on the screen. */
  load(diagram, { refit = false, anchor = null } = {}) {
    const [before, wasWhole] = [anchor && this.tree?.centre(anchor[0]), this.camera.showsAll()];
    this.diagram = diagram;
    if (!diagram) this.tree = null;
    else if (this.tree) this.tree.patch(diagram);
    else this.tree = new TreePicture(diagram);
    const after = before && this.tree?.centre(anchor[1]);
    if (after && !refit) this.camera.shift(before[0] - after[0], before[1] - after[1]);
    this.show(this.tree, refit);
    // A small tree that outgrows the panel is fitted again. A large one would become too small to read.
    if (after && wasWhole && !this.camera.showsAll() && this.camera.fittingScale() > READABLE_SCALE) this.camera.fit();
    const trail = diagram?.trail ?? [];
    this.trail.hidden = trail.length === 0;
    fill(this.trail, [null, ...trail].map((use, at) =>
      button(use?.[0] ?? "Whole tree", () => this.handlers.enter(use), { class: "quiet", disabled: at === trail.length })));
    this.#find();
  }

  /** The tree, or a picture in its place. */
  show(picture, refit) {
    if (this.#stage.firstChild !== picture?.element) fill(this.#stage, picture?.element);
    if (picture) this.camera.frame(picture.width, picture.height, refit);
  }

  reveal(place) {
    const centre = place != null && this.#stage.firstChild === this.tree?.element && this.tree?.centre(place);
    if (centre) this.camera.reveal(centre);
  }

  #find() {
    const [query, { tree, diagram }] = [this.#field.value.trim().toLowerCase(), this];
    const matches = ({ label }, index) => tree.nearest(index) && `${label} ${tree.wordsOf(index)}`.toLowerCase().includes(query);
    this.#found = query && tree ? [...diagram.places.keys()].filter((index) => matches(diagram.places[index], index)) : [];
    tree?.mark("found", this.#found);
    setText(this.#count, query ? `${this.#found.length} found` : "");
  }

  #goToNext(direction) {
    if (!this.#found.length) return;
    const at = this.#found.indexOf(this.lastFound);
    const place = (this.lastFound = this.#found.at(at < 0 ? Math.min(direction, 0) : (at + direction) % this.#found.length));
    const { places, folded } = this.diagram;
    for (let above = places[place].parent; above != null; above = places[above].parent) if (folded.includes(above)) this.handlers.fold?.(above);
    if (this.camera.scale < READABLE_SCALE) this.camera.zoom(0.9 / this.camera.scale);
    this.handlers.pick(place);
    this.camera.reveal(this.tree.centre(place), true);
  }
}

function placeAt(event) {
  const place = event.target.closest("[data-place]")?.dataset.place;
  return place === undefined ? null : +place;
}
