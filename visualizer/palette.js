// The nodes that can be added: the host's leaves, every kind, and the subtrees. Drag one, or click it.
import { drag, focusCanvas, goOn, usualPlace } from "./canvas.js";
import { fill, h, hint, panel, setText, title, withCode } from "./dom.js";
import { addressOf, attempt } from "./editing.js";
import { on, state } from "./store.js";

const USUAL_HELP = "Enter adds it at the selected node. Shift+Enter puts it before, and Alt+Enter around.";

const argumentsOf = ({ kind, value }) => ({ kind, value });

/** Those that start with the query come first, then those that hold it, and then those whose descriptions do. */
function matching(items, query) {
  const rank = ({ label, description }) =>
    [label === query, label.toLowerCase().startsWith(query), label.toLowerCase().includes(query), description.toLowerCase().includes(query), true].indexOf(true);
  return query ? items.filter((item) => rank(item) < 4).sort((one, other) => rank(one) - rank(other)) : items;
}

export function palettePanel() {
  const search = h("input", { type: "search", placeholder: "Find a node to add", "aria-label": "Find a node to add", spellcheck: "false" });
  const [list, about] = [h("div", { class: "body items", role: "listbox", "aria-label": "Palette" }), hint("")];
  let [shown, drawn, active, isWrapping] = [[], "", 0, false];

  async function add(item, where) {
    const at = () => addressOf(state.selected ?? state.sketch.root);
    cancel();
    goOn(await attempt("add", () => ({ ...argumentsOf(item), at: at(), where: where ?? usualPlace() })));
  }

  function describe(item) {
    fill(about, withCode(item?.description || (item ? "One of your leaves." : USUAL_HELP)));
  }

  function activate(index) {
    active = Math.max(Math.min(index, shown.length - 1), 0);
    list.querySelectorAll(".item").forEach((each, at) => each.setAttribute("aria-selected", String(at === active)));
    list.querySelector('[aria-selected="true"]')?.scrollIntoView({ block: "nearest" });
    describe(shown[active]);
  }

  function deactivate() {
    active = -1;
    describe(null);
  }

  function cancel() {
    [search.value, isWrapping] = ["", false];
    draw();
    focusCanvas();
  }

  function draw() {
    const [typed, items] = [search.value.trim(), (state.vocabulary?.palette ?? []).filter((item) => item.can_wrap || !isWrapping)];
    shown = matching(items, typed.toLowerCase());
    if (!isWrapping && /^[\p{L}_][\p{L}\p{N}_.]*(\(.*\))?$/u.test(typed) && !shown.some(({ label }) => label === typed)) {
      const action = { label: `do: ${typed}`, kind: "do", value: typed, family: "action", description: `Calls the action \`${typed}\`.` };
      shown = shown.toSpliced(shown.filter(({ label }) => label.toLowerCase().startsWith(typed.toLowerCase())).length, 0, action);
    }
    // The items are kept while they are the same, so that one is not taken from under the pointer.
    if (drawn === (drawn = JSON.stringify([typed, isWrapping, shown]))) return;
    fill(list, shown.map((item, at) => [
      !typed && item.group !== shown[at - 1]?.group && h("h3", {}, item.group),
      h("div", {
        class: `item ${item.family}`, role: "option", title: item.description, onpointerenter: () => describe(item),
        onpointerdown(event) {
          if (event.button) return;
          const where = isWrapping ? "around" : null;
          event.preventDefault();
          drag(event, { label: item.label, canWrap: item.can_wrap, gesture: "add", arguments: argumentsOf(item) }, () => add(item, where));
        },
      }, item.label),
    ]), shown.length === 0 && hint(typed ? "None match." : ""));
    search.placeholder = isWrapping ? "Wrap it in…" : "Find a node to add";
    if (typed) activate(0);
    else deactivate();
  }

  search.oninput = draw;
  search.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) activate(active + step);
    else if (event.key === "Enter" && shown[active]) add(shown[active], event.altKey || isWrapping ? "around" : event.shiftKey ? "before" : null);
    else if (event.key === "Escape") cancel();
    else return;
    event.preventDefault();
  };
  on("vocabulary", () => {
    const top = list.scrollTop;
    draw();
    list.scrollTop = top;
  });
  on("adding", ({ adding }) => {
    [search.value, isWrapping] = ["", adding === "around"];
    draw();
    search.focus();
  });
  setText(about, USUAL_HELP);
  return panel("palette", title("Add"), search, list, h("footer", {}, about));
}
