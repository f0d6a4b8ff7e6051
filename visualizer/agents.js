// The agents to choose among, and the stand-in leaves of a tree that has no Python.
import { button, fill, h, hint, panel, segmented, setText, spacer, title } from "./dom.js";
import { act, ask, coalesced, on } from "./store.js";

export function rosterPanel() {
  const [count, list] = [h("span", { class: "muted" }), h("div", { class: "body choices" })];
  const search = h("input", { type: "search", placeholder: "Find by name or number", "aria-label": "Find an agent" });
  const element = panel("roster", [title("Agents"), spacer(), count], search, list);
  const buttons = new Map();
  search.oninput = coalesced(() => ask("search", { query: search.value }));
  on("roster mind", ({ roster, mind }) => {
    element.hidden = roster.count === 1 && roster.agents.length === 1 && roster.agents[0][0] === mind?.key;
    setText(count, roster.count.toLocaleString("en"));
    if (document.activeElement !== search) search.value = roster.query;
    // Buttons are kept while their agents live, so that a click is not lost to a redraw.
    const keys = new Set(roster.agents.map(([key]) => key));
    for (const [key, old] of buttons) if (!keys.has(key) && buttons.delete(key)) old.remove();
    list.querySelector(".hint")?.remove();
    roster.agents.forEach(([key, label], at) => {
      if (!buttons.has(key)) buttons.set(key, button("", () => act("select", { key })));
      const each = buttons.get(key);
      setText(each, label);
      each.setAttribute("aria-pressed", key === mind?.key);
      if (list.children[at] !== each) list.insertBefore(each, list.children[at] ?? null);
    });
    if (!keys.size) list.append(hint(roster.query ? "None match." : "There are none."));
    else if (!roster.query && roster.count > keys.size) list.append(hint("Search to reach the rest."));
  });
  return element;
}

export function standInsPanel() {
  const body = h("div", { class: "body" });
  const element = panel("stand-ins", title("Stand-in leaves"), body);
  const answers = { success: "success", running: "running", failure: "failure" };
  on("stand_ins", ({ stand_ins: leaves }) => {
    element.hidden = leaves.length === 0;
    fill(body, hint("No Python was given, so you choose what each leaf answers. For an object, type {name: value}."), leaves.map(({ name, answer, value }) => {
      const set = (text) => act("set_stand_in", { name, text });
      return h("div", { class: "stand-in", "data-leaf": name }, h("code", {}, name),
        answer ? segmented(answers, answer, set) : h("input", { value, "aria-label": name, onchange: ({ target }) => set(target.value) }));
    }));
  });
  return element;
}
