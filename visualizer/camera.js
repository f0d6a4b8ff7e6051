// Scroll to zoom and drag to pan, for the map and the diagrams.
import { h, iconButton } from "./dom.js";

const DRAG_PIXELS = 4;

/** A point of the content is shown at `point * scale + (x, y)`. Until the user moves it, it fits the content. */
export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  #content = { width: 1, height: 1 };
  #isFitted = true;

  constructor(element, { onmove, onclick, mostFit, mostZoom, margin }) {
    Object.assign(this, { element, onmove, mostFit, mostZoom, margin });
    new ResizeObserver(() => this.#settle()).observe(element);
    element.addEventListener("contextmenu", (event) => event.preventDefault());
    element.addEventListener("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      this.zoom(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), ...this.#within(event));
    }, { passive: false });
    element.addEventListener("pointerdown", (down) => {
      const [x, y] = [this.x - down.clientX, this.y - down.clientY];
      const drag = new AbortController();
      let hasMoved = false;
      addEventListener("pointermove", (move) => {
        hasMoved ||= Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) > DRAG_PIXELS;
        if (hasMoved) this.#moveTo(x + move.clientX, y + move.clientY);
      }, { signal: drag.signal });
      addEventListener("pointercancel", () => drag.abort(), { signal: drag.signal });
      addEventListener("pointerup", () => {
        drag.abort();
        if (!hasMoved && down.button === 0) onclick(down);
      }, { signal: drag.signal });
    });
  }

  /** The point of the content that is under the pointer. */
  pointOf(event) {
    const [x, y] = this.#within(event);
    return [(x - this.x) / this.scale, (y - this.y) / this.scale];
  }

  frame(width, height, refit = false) {
    this.#content = { width, height };
    this.#isFitted ||= refit;
    this.#settle();
  }

  zoom(factor, x = this.element.clientWidth / 2, y = this.element.clientHeight / 2) {
    const scale = Math.min(Math.max(this.scale * factor, this.#fittingScale() / 2), this.mostZoom);
    const change = scale / this.scale;
    this.scale = scale;
    this.#moveTo(x - (x - this.x) * change, y - (y - this.y) * change);
  }

  /** Pans, if need be, so that an element is in sight. */
  reveal(target) {
    const [inner, outer] = [target.getBoundingClientRect(), this.element.getBoundingClientRect()];
    if (inner.left < outer.left || inner.right > outer.right || inner.top < outer.top || inner.bottom > outer.bottom) {
      this.#moveTo(
        this.x + (outer.left + outer.right - inner.left - inner.right) / 2,
        this.y + (outer.top + outer.bottom - inner.top - inner.bottom) / 2);
    }
  }

  controls() {
    return h("div", { class: "zoom" },
      iconButton("plus", "Zoom in", () => this.zoom(1.4)),
      iconButton("minus", "Zoom out", () => this.zoom(1 / 1.4)),
      iconButton("fit", "Fit", () => this.frame(this.#content.width, this.#content.height, true)));
  }

  #within(event) {
    const { left, top } = this.element.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  #moveTo(x, y) {
    [this.x, this.y, this.#isFitted] = [x, y, false];
    this.onmove();
  }

  #fittingScale() {
    const [width, height] = [this.element.clientWidth, this.element.clientHeight].map((side) => side - 2 * this.margin);
    return Math.min(width / this.#content.width, height / this.#content.height, this.mostFit);
  }

  #settle() {
    if (this.#isFitted && this.#fittingScale() > 0) {
      this.scale = this.#fittingScale();
      this.x = (this.element.clientWidth - this.#content.width * this.scale) / 2;
      this.y = (this.element.clientHeight - this.#content.height * this.scale) / 2;
    }
    this.onmove();
  }
}
