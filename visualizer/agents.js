// The agents to choose among, and the stand-in leaves of a tree that has no Python.
import { field, showDialog } from "./dialogs.js";
import { button, fill, h, hint, panel, segmented, setText, spacer, title } from "./dom.js";
import { act, ask, coalesced, on, state, toast } from "./store.js";
import { restart } from "./toolbar.js";

export function rosterPanel() {
  const [count, list] = [h("span", { class: "muted" }), h("div", { class: "body choices" })];
  const search = h("input", { type: "search", placeholder: "Find by name or number", "aria-label": "Find an agent" });
  const element = panel("roster", [title("Agents"), spacer(), count], search, list);
  const buttons = new Map();
  search.oninput = coalesced(() => ask("search", { query: search.value }));
  on("roster mind", ({ roster, mind }) => {
    element.hidden = state.about.has_stand_ins || roster.count === 1 && roster.agents.length === 1 && roster.agents[0][0] === mind?.key;
    setText(count, roster.count.toLocaleString("en"));
    if (document.activeElement !== search) search.value = roster.query;
    // Buttons are kept while their agents live, so that a click is not lost to a redraw.
    const keys = new Set(roster.agents.map(([key]) => key));
    for (const [key, old] of buttons) if (!keys.has(key) && buttons.delete(key)) old.remove();
    list.querySelector(".hint")?.remove();
    roster.agents.forEach(([key, label, note], at) => {
      if (!buttons.has(key)) buttons.set(key, button([h("span"), h("small", { "aria-hidden": "true" })], () => act("select", { key })));
      const each = buttons.get(key);
      setText(each.firstChild, label);
      setText(each.lastChild, note);
      each.setAttribute("aria-pressed", key === mind?.key);
      if (list.children[at] !== each) list.insertBefore(each, list.children[at] ?? null);
    });
    if (!keys.size) list.append(hint(roster.query ? "None match." : "There are none."));
    else if (!roster.query && roster.count > keys.size) list.append(hint("Search to reach the rest."));
  });
  return element;
}

function saveScenario() {
  showDialog("Save this play as a scenario", [field("What it shows", "name", ""), hint("It goes in the tree’s scenario file, which `bt-critters test` runs.")], {
    Save: async ({ name }) => toast(`Saved in ${await ask("save_scenario", { name })}`),
  });
}

/** Gives its element, and a way to show what the server has. */
function standInRow({ name, answer }) {
  const set = (text) => act("set_stand_in", { name, text });
  const control = answer ? segmented({ success: "success", running: "running", failure: "failure" }, answer, set)
    : h("input", { "aria-label": name, spellcheck: "false", onchange: ({ target }) => set(target.value) });
  const show = (leaf) => {
    for (const each of control.children) each.setAttribute("aria-pressed", each.dataset.value === leaf.answer);
    if (!answer && document.activeElement !== control) control.value = leaf.value;
  };
  return { element: h("div", { class: "stand-in", "data-leaf": name }, h("code", {}, name), control), show };
}

export function standInsPanel() {
  const body = h("div", { class: "body" });
  const element = panel("stand-ins", title("Stand-in leaves"), body,
    h("footer", {}, button("Restart", restart), button("Save as scenario", saveScenario)));
  let [layout, rows] = ["", []];
  on("stand_ins about", ({ stand_ins: leaves, about }) => {
    element.hidden = !about.has_stand_ins;
    // Rows are kept, so that a click which ends the typing in one still lands on another.
    if (layout !== (layout = JSON.stringify(leaves.map(({ name, answer }) => [name, Boolean(answer)])))) {
      rows = leaves.map(standInRow);
      fill(body, hint("No Python was given, so you choose what each leaf answers. For an object, type {name: value}."), rows.map((row) => row.element));
    }
    rows.forEach((row, at) => row.show(leaves[at]));
  });
  return element;
}
