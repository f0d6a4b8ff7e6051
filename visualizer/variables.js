// The agent's variables on the tick on show. While it is paused at the latest tick, they can be changed.
import { fill, h, hint, panel, setText, spacer, title } from "./dom.js";
import { act, on, state } from "./store.js";

const [SHORT_CHARACTERS, LINE_CHARACTERS, MOST_LINES] = [16, 30, 8];
const GROUP_ORDER = ["Waiting", "Blackboard", "Shared", "Memory"];

const isWritable = (group, name) => state.mind?.writable?.includes(group) || (group === "Memory" && /^(posture|mem\[)/.test(name));

/** An enum's value is chosen from its labels, which the server shows in quotes. */
function labelField(group, name, labels) {
  const field = h("select", { "aria-label": name }, labels.map((label) => h("option", { value: `'${label}'` }, label)));
  field.onchange = () => act("write", { group, name, text: JSON.stringify(labels[field.selectedIndex]) });
  return field;
}

function valueField(group, name) {
  const labels = state.mind?.enums?.[group]?.[name];
  if (labels) return labelField(group, name, labels);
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

export function variablesPanel() {
  const [note, body] = [h("span", { class: "muted" }), h("div", { class: "body" })];
  let [layout, fields] = [null, []];
  on("values clock tick view", ({ values, clock, tick, timeline, mind, view }) => {
    if (!["mind", "tests", "flight"].includes(view)) return;
    const canEdit = !state.isPlayingBack;
    const rank = (group) => (GROUP_ORDER.includes(group) ? GROUP_ORDER.indexOf(group) : GROUP_ORDER.length);
    const groups = Object.entries(values ?? {}).sort(([a], [b]) => rank(a) - rank(b)).map(([group, each]) => ({ group, names: Object.keys(each) }));
    if (layout !== (layout = JSON.stringify([groups, mind?.enums]))) {
      fields = [];
      fill(body, groups.length === 0 && hint(mind && (tick || canEdit) ? "This agent has no variables." : "They show here for each tick."), groups.map(({ group, names }) => [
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
      field[field.options ? "disabled" : "readOnly"] = !(isOpen && isWritable(group, name));
      if (field.dataset.value === value) continue;
      field.value = field.dataset.value = value;
      // A long value gets the panel's whole width, and as many lines as it needs.
      field.parentNode.classList.toggle("long", value.length > SHORT_CHARACTERS);
      field.rows = Math.min(Math.ceil(value.length / LINE_CHARACTERS) || 1, MOST_LINES);
    }
  });
  return panel("variables", [title("Variables"), spacer(), note], body);
}
