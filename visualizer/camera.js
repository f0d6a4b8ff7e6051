// Scroll to zoom and drag to pan, for the map and the diagrams.
import { h, iconButton } from "./dom.js";

export const DRAG_PIXELS = 4;

/** A point of the content is shown at `point * scale + (x, y)`. Until the user moves it, it fits the content. */
export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  #content = { width: 1, height: 1 };
  #isFitted = true;
  // Asking the element would force a layout after each change of the content.
  #size = { width: 0, height: 0 };

  constructor(element, { onmove, onclick, onpress = null, mostFit, mostZoom, margin }) {
    this.element = element;
    this.onmove = onmove;
    this.limits = { mostFit, mostZoom, margin };
    new ResizeObserver(([{ contentRect }]) => {
      this.#size = contentRect;
      this.#settle();
    }).observe(element);
    element.addEventListener("contextmenu", (event) => event.preventDefault());
    element.addEventListener("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      this.zoom(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), ...this.#within(event));
    }, { passive: false });
    element.addEventListener("pointerdown", (down) => {
      if (down.button === 0 && onpress?.(down)) return;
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

  /** @returns {[number, number]} The point of the content that is under the pointer. */
  pointOf(event) {
    const [x, y] = this.#within(event);
    return [(x - this.x) / this.scale, (y - this.y) / this.scale];
  }

  frame(width, height, refit = false) {
    this.#content = { width, height };
    this.#isFitted ||= refit;
    this.#settle();
  }

  zoom(factor, x = this.#size.width / 2, y = this.#size.height / 2) {
    const scale = Math.min(Math.max(this.scale * factor, this.fittingScale() / 2), this.limits.mostZoom);
    const change = scale / this.scale;
    this.scale = scale;
    this.#moveTo(x - (x - this.x) * change, y - (y - this.y) * change);
  }

  fit() {
    this.frame(this.#content.width, this.#content.height, true);
  }

  /** Pans by so much of the content. */
  shift(across, down) {
    this.#moveTo(this.x + across * this.scale, this.y + down * this.scale);
  }

  showsAll() {
    const { width, height } = this.#size;
    return this.x >= -1 && this.y >= -1 && this.x + this.#content.width * this.scale <= width + 1 && this.y + this.#content.height * this.scale <= height + 1;
  }

  /** Pans no more than is needed to bring a point of the content into sight, or else to the middle. */
  reveal([x, y], toMiddle = false) {
    const pan = (at, side, room) => (toMiddle ? side / 2 : at > 0 && at < side ? at : Math.min(Math.max(at, room), side - room)) - at;
    const [across, down] = [pan(this.x + x * this.scale, this.#size.width, 90), pan(this.y + y * this.scale, this.#size.height, 40)];
    if (this.#size.width && (across || down)) this.#moveTo(this.x + across, this.y + down);
  }

  controls() {
    return h("div", { class: "zoom" },
      iconButton("plus", "Zoom in", () => this.zoom(1.4)),
      iconButton("minus", "Zoom out", () => this.zoom(1 / 1.4)),
      iconButton("fit", "Fit", () => this.fit()));
  }

  #within(event) {
    const { left, top } = this.element.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  #moveTo(x, y) {
    [this.x, this.y, this.#isFitted] = [x, y, false];
    this.onmove();
  }

  fittingScale() {
    const [width, height] = [this.#size.width, this.#size.height].map((side) => side - 2 * this.limits.margin);
    return Math.min(width / this.#content.width, height / this.#content.height, this.limits.mostFit);
  }

  #settle() {
    if (this.#isFitted && this.fittingScale() > 0) {
      this.scale = this.fittingScale();
      this.x = (this.#size.width - this.#content.width * this.scale) / 2;
      this.y = (this.#size.height - this.#content.height * this.scale) / 2;
    }
    this.onmove();
  }
}
