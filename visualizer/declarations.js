// The variables, enums and events that the tree declares, and its subtrees. A new name is carried to every use.
import { field, showDialog } from "./dialogs.js";
import { button, fill, h, hint, iconButton, panel, spacer, title } from "./dom.js";
import { attempt, gesture } from "./editing.js";
import { on, state, update } from "./store.js";

const HEADINGS = { blackboard: "Blackboard", shared: "Shared", events: "Events" };
const listed = (text) => text.split(",").map((part) => part.trim()).filter(Boolean);
const asText = (text) => (/^[\p{L}_][\p{L}\p{N}_]*$/u.test(text) && !/^(true|false|null|yes|no|on|off)$/i.test(text) ? text : JSON.stringify(text));

function asNumber(text, isWhole) {
  if (!(isWhole ? /^[-+]?\d+$/ : /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i).test(text)) throw new Error(`${text} is not a ${isWhole ? "whole " : ""}number.`);
  return isWhole || /[.e]/i.test(text) ? text : `${text}.0`;
}

function asFlag(text) {
  if (!/^(true|false)$/i.test(text)) throw new Error("Write true or false.");
  return text.toLowerCase();
}

/** For each sort: its label, an example of its value, and its declaration in YAML. */
const SORTS = {
  int: ["Whole number", "0", (text) => asNumber(text || "0", true)],
  float: ["Number", "0.0", (text) => asNumber(text || "0", false)],
  bool: ["True or false", "false", (text) => asFlag(text || "false")],
  text: ["Text", "", asText],
  enum: ["Enum: one of some labels", "calm, angry", (text) => `{enum: [${listed(text).map(asText).join(", ")}]}`],
  list: ["List", "1, 2, 3", (text) => `[${text}]`],
  object: ["Object, from the host", "", () => "null"],
  event: ["Event", "amount: int", (text) => `{${text}}`],
};

function declareNew() {
  const value = field("First value", "value", "", { type: "text", required: false, placeholder: "0" });
  const sections = state.vocabulary.sections.map(({ section }) => section);
  const hasEvents = sections.some(([word]) => word === "events");
  const owner = h("label", { class: "field" }, h("span", {}, "Belongs to"), h("select", { name: "section" }, sections.map((section, at) =>
    section[0] !== "events" && h("option", { value: at }, { blackboard: "Each agent", shared: "All the agents" }[section[0]] ?? `The group ${section[1]}`))));
  const onchange = ({ target }) => {
    value.querySelector("input").placeholder = SORTS[target.value][1];
    value.firstChild.textContent = { enum: "Labels", event: "Fields" }[target.value] ?? "First value";
    [value.hidden, owner.hidden] = [target.value === "object", target.value === "event"];
  };
  const sorts = h("select", { name: "sort", onchange }, Object.entries(SORTS).map(([sort, [label]]) => (sort !== "event" || hasEvents) && h("option", { value: sort }, label)));
  showDialog("Declare a variable or an event", [field("Name", "name", ""), h("label", { class: "field" }, h("span", {}, "Type"), sorts), value, owner], {
    Declare({ name, sort, value: typed, section: at }) {
      const section = sort === "event" ? ["events"] : sections[at];
      if (state.vocabulary.sections.some((each) => `${each.section}` === `${section}` && each.rows.some((row) => row.name === name.trim()))) throw new Error(`${name} is declared already.`);
      return gesture("declare", { section, name: name.trim(), value: SORTS[sort][2](typed.trim()) });
    },
  });
}

/** A field that goes back to what it had if its change is refused. */
const changing = (label, value, change) => h("input", {
  value, "aria-label": label, title: value, spellcheck: "false",
  async onchange({ target }) {
    if (!(await change(target.value.trim()))) target.value = value;
  },
});

const nameField = (section, name) => changing(`Name of ${name}`, name, (typed) => attempt("rename", { section, old: name, new: typed }));
const remover = (section, name) => iconButton("close", `Remove ${name}`, () => attempt("undeclare", { section, name }));

export function declarationsPanel() {
  const [body, add] = [h("div", { class: "body" }), button("Declare", declareNew, { picture: "plus" })];
  let drawn = "";
  on("vocabulary", ({ vocabulary: { sections = [], subtrees = [] } }) => {
    if (drawn === (drawn = JSON.stringify([sections, subtrees]))) return;
    const focused = body.contains(document.activeElement) ? [...body.querySelectorAll("input, button")].indexOf(document.activeElement) : -1;
    add.hidden = sections.length === 0;
    fill(body,
      sections.filter(({ rows }) => rows.length).map(({ section, rows }) => [
        h("h3", {}, HEADINGS[section[0]] ?? section.at(-1)),
        rows.map(({ name, value }) => h("div", { class: "declared" }, nameField(section, name),
          changing(`Declaration of ${name}`, value, (typed) => attempt("declare", { section, name, value: typed })), remover(section, name))),
      ]),
      subtrees.length > 0 && [h("h3", {}, "Subtrees"), subtrees.map((name) => h("div", { class: "declared" }, nameField(["subtrees"], name),
        button("Enter", () => update({ sketchInside: [name, 0], selected: null }), { "aria-label": `Enter ${name}` }), remover(["subtrees"], name)))]);
    if (!body.firstChild) body.append(hint(sections.length ? "This tree has no variables yet." : "Declare these in the text."));
    body.querySelectorAll("input, button")[focused]?.focus();
  });
  return panel("declarations", [title("Variables"), spacer(), add], body);
}
