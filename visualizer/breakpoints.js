// Breakpoints: the list of them, and the tools for the node that has been clicked.
import { button, fill, h, hint, iconButton, panel, title, withCode } from "./dom.js";
import { chooseProgram } from "./editing.js";
import { act, ask, on, state, toast, update } from "./store.js";

const hasChildren = (place) => state.diagram.places[place + 1]?.parent === place;

export function nodeTools() {
  const tools = h("div", { id: "node-tools" });
  on("picked breakpoints mind diagram", ({ picked, breakpoints, mind, diagram }) => {
    const place = mind && diagram?.places[picked];
    tools.classList.toggle("active", Boolean(place));
    if (!place) {
      fill(tools, mind && h("span", { class: "muted" }, "Click a node to break on it or fold it"));
      return;
    }
    const isSet = (event) => breakpoints.some((point) => point.place === picked && point.event === event);
    fill(tools,
      h("strong", { title: place.label }, place.label),
      h("span", { class: "muted" }, "Pause when it"),
      h("div", { class: "segmented" }, ["starts", "succeeds", "fails"].map((event) =>
        button(event, () => act("toggle_breakpoint", { place: picked, event }), { "aria-pressed": String(isSet(event)) }))),
      hasChildren(picked) && button(diagram.folded.includes(picked) ? "Unfold" : "Fold", () => act("fold", { place: picked })),
      place.use && button("Enter", () => update({ inside: place.use })),
      place.file && button(`Line ${place.line}`, () => {
        chooseProgram(mind.program);
        update({ view: "editor" });
        update({ jumpToLine: place });
      }));
  });
  return tools;
}

export function breakpointsPanel() {
  const list = h("div", { class: "body" });
  const field = h("input", { placeholder: "Pause when, e.g. now > 50", "aria-label": "Breakpoint expression", spellcheck: "false", required: true });
  const add = (event) => {
    event.preventDefault();
    ask("add_breakpoint", { expression: field.value }).then(() => { field.value = ""; }, (error) => toast(error.message, "error"));
  };
  on("breakpoints", ({ breakpoints }) => fill(list,
    breakpoints.length === 0 && hint("Click a node, or type a condition."),
    breakpoints.map(({ id, text, problem }) => h("div", { class: problem ? "breakpoint-row idle" : "breakpoint-row" },
      h("span", { class: "swatched", title: text }, text),
      // The second click of a double click would land on the next breakpoint's button.
      iconButton("close", `Remove ${text}`, ({ detail }) => detail < 2 && act("remove_breakpoint", { id })),
      problem && h("small", {}, withCode(problem))))));
  return panel("breakpoints", title("Breakpoints"), list, h("form", { onsubmit: add }, field, h("button", {}, "Add")));
}
