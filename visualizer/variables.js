// The agent's variables on the tick on show. While it is paused at the latest tick, they can be changed.
import { fill, h, hint, panel, setText, spacer, title } from "./dom.js";
import { act, on, state } from "./store.js";

const [SHORT_CHARACTERS, LINE_CHARACTERS, MOST_LINES] = [16, 30, 8];
const GROUP_ORDER = ["Waiting", "Blackboard", "Shared", "Memory"];

const isWritable = (group, name) =>
  group === "Blackboard" || group === "Shared" || (group === "Memory" && /^(posture|mem\[)/.test(name));

function valueField(group, name) {
  const field = h("textarea", { rows: 1, "aria-label": name, spellcheck: "false", "data-writable": isWritable(group, name) });
  field.onchange = async () => {
    const text = field.value;
    field.value = field.dataset.value;
    field.blur();
    await act("write", { group, name, text });
  };
  field.onkeydown = (event) => {
    if (event.key !== "Escape" && event.key !== "Enter") return;
    if (event.key === "Escape") field.value = field.dataset.value;
    event.preventDefault();
    field.blur();
  };
  return field;
}

export function variablesPanel(canEdit) {
  const [note, body] = [h("span", { class: "muted" }), h("div", { class: "body" })];
  let [layout, fields] = [null, []];
  on("values clock tick view", ({ values, clock, tick, timeline, mind, view }) => {
    if (view !== "mind") return;
    const rank = (group) => (GROUP_ORDER.includes(group) ? GROUP_ORDER.indexOf(group) : GROUP_ORDER.length);
    const groups = Object.entries(values ?? {}).sort(([a], [b]) => rank(a) - rank(b)).map(([group, each]) => ({ group, names: Object.keys(each) }));
    if (layout !== (layout = JSON.stringify(groups))) {
      fields = [];
      fill(body, groups.length === 0 && hint("This agent has no variables."), groups.map(({ group, names }) => [
        h("h3", {}, group),
        names.map((name) => {
          fields.push([group, name, valueField(group, name)]);
          return h("label", { class: "variable" }, h("span", { title: name }, name), fields.at(-1)[2]);
        }),
      ]));
    }
    const isPast = tick && tick.number < timeline.last;
    const isOpen = canEdit && !clock.running && !isPast && mind?.is_alive;
    setText(note, isPast ? "as they were" : !canEdit || !fields.some(([group, name]) => isWritable(group, name)) ? "" : isOpen ? "click a value to edit" : "pause to edit");
    for (const [group, name, field] of fields) {
      const value = state.values[group][name];
      field.readOnly = !(isOpen && isWritable(group, name));
      if (field.dataset.value === value) continue;
      field.value = field.dataset.value = value;
      // A long value gets the panel's whole width, and as many lines as it needs.
      field.parentNode.classList.toggle("long", value.length > SHORT_CHARACTERS);
      field.rows = Math.min(Math.ceil(value.length / LINE_CHARACTERS) || 1, MOST_LINES);
    }
  });
  return panel("variables", [title("Variables"), spacer(), note], body);
}
