// Building elements. Users' text only ever becomes text nodes: nothing in the app parses it as HTML.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const ICONS = {
  play: "M7 4.5v15l12-7.5z",
  pause: "M8 5v14M16 5v14",
  step: "M6 5.5v13l9-6.5zM18.5 5v14",
  back: "m14.5 6-6 6 6 6",
  forward: "m9.5 6 6 6-6 6",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  close: "M6 6l12 12M18 6 6 18",
  theme: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5z",
  download: "M12 4v11m-5-4 5 5 5-5M5 20h14",
  folder: "M3.5 6.5h6l2 2.5h9v9.5h-17z",
  save: "M5 4.5h11.5l3 3v12H5zM8.5 4.5v4.5h6V4.5M8.5 19.5v-6h7v6",
  undo: "M9 5 4.5 9.5 9 14M5 9.5h9a5 5 0 0 1 0 10h-3",
  redo: "m15 5 4.5 4.5L15 14M19 9.5h-9a5 5 0 0 0 0 10h3",
  hex: "M7.5 4h9l4.5 8-4.5 8h-9L3 12z",
};

function furnished(element, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "colour") element.style.setProperty("--hue", value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** @type {(tag: string, properties?: Record<string, any>, ...children: unknown[]) => any} */
export const h = (tag, properties = {}, ...children) => furnished(document.createElement(tag), properties, children);

/** @type {typeof h} */
export const svg = (tag, properties = {}, ...children) =>
  furnished(document.createElementNS(SVG_NAMESPACE, tag), properties, children);

/** Replaces an element's children. False and null are left out, so `condition && child` works. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null && child !== ""));
  return element;
}

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export const icon = (name) =>
  svg("svg", { class: `icon ${name}`, viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));

/** @type {(label: unknown, onclick: (event: MouseEvent) => unknown, properties?: Record<string, any>) => HTMLButtonElement} */
export const button = (label, onclick, { picture, ...properties } = {}) =>
  h("button", { type: "button", onclick, ...properties }, picture && icon(picture), label);

export const iconButton = (picture, title, onclick) =>
  button(null, onclick, { picture, title, "aria-label": title, class: "quiet square" });

export const panel = (name, heading, ...children) =>
  h("section", { class: "panel", id: name }, h("header", {}, heading), children);

export const title = (text) => h("h2", {}, text);
export const spacer = () => h("span", { class: "spacer" });
export const hint = (text) => h("p", { class: "hint" }, typeof text === "string" ? withCode(text) : text);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Buttons of which one is pressed. `choices` maps values to labels. */
export function segmented(choices, chosen, choose) {
  const buttons = Object.entries(choices).map(([value, label]) =>
    button(label, () => choose(value), { "aria-pressed": String(value === chosen), "data-value": value }));
  return h("div", { class: "segmented" }, buttons);
}

/** Messages put code in backticks. */
export const withCode = (text) => text.split(/`([^`\n]*)`/).map((part, at) => (at % 2 ? h("code", {}, part) : part));

// The hues of the pictures that `bt-critters draw` makes, in their order, tuned to read on light and dark.
const SERIES = ["#3b7fd4", "#e8820c", "#d23a66", "#14a3a3", "#8a63d6", "#56b4e9", "#a5703c", "#e58bc0", "#71819c", "#b0a31c"];
export const seriesColour = (number) => SERIES[number % SERIES.length];

export function download(name, text) {
  const link = h("a", { href: URL.createObjectURL(new Blob([text])), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
