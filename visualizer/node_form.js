// The form for the selected node. Its fields come from the node's kind, and each keystroke edits the text.
import { NODE_ACTIONS, focusCanvas } from "./canvas.js";
import { expressionField } from "./code.js";
import { button, fill, h, hint, panel, title, withCode } from "./dom.js";
import { addressOf, attempt, gesture, inTurn, isSameAddress, senders } from "./editing.js";
import { ask, coalesced, on, state } from "./store.js";

const HOLDERS = ["node", "nodes", "cases"];

function wordsFor(node, { key, form }) {
  const words = state.vocabulary?.words ?? {};
  const values = [...node.locals.map((label) => ({ label, type: "variable" })), ...(words.values ?? [])];
  const callees = { do: words.actions, use: words.subtrees }[key] ?? words.events;
  return (before) => (form === "call" && !before.includes("(") ? callees : values);
}

function select(label, choices, chosen, choose) {
  const list = h("select", { "aria-label": label, onchange: () => choose(list.value) }, choices);
  list.value = chosen;
  return list;
}

function kindField(node) {
  const groups = Map.groupBy((state.vocabulary?.palette ?? []).filter(({ value }) => !value), ({ group }) => group);
  const choices = [...groups].map(([label, items]) => h("optgroup", { label }, items.map(({ kind }) => h("option", {}, kind))));
  const list = select("Kind", choices, node.kind ?? "", async (kind) => {
    if (!(await attempt("change_kind", { at: node.at, kind }))) list.value = node.kind ?? "";
  });
  return list;
}

/** Gives the `element`, and ways to `show` a value and findings in it, and to `focus` it. */
function controlFor(node, field, type) {
  const { key, form, words } = field;
  const set = (value) => attempt("set_field", { at: node.at, key, value });
  if (HOLDERS.includes(form)) return { element: button(`Add ${key}`, () => set("").then(focusCanvas)) };
  if (field.is_nested) return { element: hint("This is written out in the text.") };
  if (form === "flag" || (form === "text" && words.length)) {
    const choices = ["", ...(form === "flag" ? ["true", "false"] : words)].map((word) => h("option", { value: word }, word || "as usual"));
    const element = select(key, choices, "", set);
    return { element, show: (value) => { element.value = value.toLowerCase(); }, focus: () => element.focus() };
  }
  const isPlain = ["text", "brain", "names", "numbers"].includes(form);
  const extra = words.map((label) => ({ label, type: "keyword" }));
  const offered = wordsFor(node, field);
  return expressionField(key, {
    words: (before) => [...extra, ...((!isPlain && offered(before)) || [])],
    placeholder: field.is_required ? field.wants.replaceAll("`", "") : form === "numbers" ? `${words[0]}: 1, …` : "",
    onchange: (value) => type(node.at, key, value),
    ondone: focusCanvas,
  });
}

const isWithin = ({ line, column }, [firstLine, firstColumn, lastLine, lastColumn]) =>
  (line - firstLine || column - firstColumn + 1) >= 0 && (line - lastLine || column - lastColumn) <= 0;

export function nodeFormPanel() {
  const [body, heading] = [h("div", { class: "body" }), h("div", { class: "kind" })];
  const actions = h("footer", { class: "actions" }, Object.entries(NODE_ACTIONS).map(([name, [label, key, work]]) =>
    button(label, () => (focusCanvas(), /** @type {Function} */ (work)()), { title: `Shortcut: ${key}`, "data-action": name })));
  const element = panel("node", [title("Node"), heading], body, actions);
  const unsent = new Map();
  let [node, layout, rows, isSending] = [null, "", [], false];

  const send = coalesced(async () => {
    isSending = true;
    for (const [id, change] of unsent) {
      unsent.delete(id);
      await gesture("set_field", change, "typed").catch((error) => {
        const row = rows.find(({ key }) => key === change.key);
        if (row) fill(row.problem, withCode(error.message.split("\n")[0].replace(/^the text:[\d:]+ /, "")));
      });
    }
    isSending = false;
  });
  senders.push(send);

  function type(at, key, value) {
    unsent.set(JSON.stringify([at, key]), { at, key, value });
    send();
  }

  function build() {
    const own = (field) => (field.key === node.kind ? 0 : HOLDERS.includes(field.form) ? 4 : field.key === "id" ? 3 : field.is_own ? 1 : 2);
    rows = (node?.fields ?? []).toSorted((one, other) => own(one) - own(other)).map((field) =>
      ({ key: field.key, field, control: controlFor(node, field, type), problem: h("small", { class: "fault" }) }));
    const caseField = node?.case != null && h("input", {
      value: node.case, "aria-label": "case", spellcheck: "false",
      onchange: ({ target }) => attempt("set_case", { at: node.at, value: target.value }),
      onkeydown: ({ key }) => key === "Enter" && focusCanvas(),
    });
    const hadFocus = heading.contains(document.activeElement);
    fill(heading, node && !node.is_hole && kindField(node));
    if (hadFocus) heading.querySelector("select")?.focus();
    fill(body,
      !node && hint(state.sketch?.revision ? "Select a node to change it, or drag one in from the palette." : "Edit this one in its text."),
      node && hint(node.is_hole ? "No node is here yet. Drop one on it, or press A." : withCode(node.summary ?? "This cannot be read as a node. Mend it in the text, or choose a kind.")),
      caseField && h("div", { class: "row" }, h("span", {}, "case"), caseField),
      rows.filter(({ field }) => !HOLDERS.includes(field.form)).map(({ field, control, problem }) =>
        h("div", { class: "row", title: field.description, "data-field": field.key }, h("span", {}, field.key), control.element, problem)),
      h("div", { class: "more" }, rows.filter(({ field }) => HOLDERS.includes(field.form)).map(({ control }) => control.element)));
  }

  function showFindings() {
    for (const { key, control, problem } of rows) {
      const { span, value } = node.fields.find((field) => field.key === key);
      const here = span && value && !state.isChecking ? (state.findings ?? []).filter((each) => each.key === node.at[0] && isWithin(each, span)) : [];
      problem.className = `fault ${here[0]?.severity ?? ""}`;
      fill(problem, here.slice(0, 1).map(({ message, fix }) => withCode(fix ? `${message}; ${fix}` : message)));
      control.mark?.(here.map((each) => ({ ...each, line: 1, column: each.line === span[0] ? each.column - span[1] + 1 : 1 })));
    }
  }

  const load = coalesced(async () => {
    await inTurn(() => {});
    const at = addressOf(state.selected);
    const described = at && !state.sketch.isOutdated ? await ask("node", { program: state.program.id, at }).catch(() => null) : null;
    if (!isSameAddress(at, addressOf(state.selected))) return;
    node = described;
    const shape = [node?.at, node?.kind, node?.case, node?.fields.map(({ key, is_nested: isNested }) => [key, isNested]), Boolean(state.vocabulary?.palette), Boolean(state.sketch?.revision)];
    const isNew = layout !== (layout = JSON.stringify(shape));
    if (isNew) build();
    // What is being typed is newer than what the server has.
    if (isNew || !(isSending || unsent.size)) for (const { key, control } of rows) control.show?.(node.fields.find((field) => field.key === key).value);
    actions.hidden = !node;
    element.dataset.place = state.selected;
    const { use, is_hole: isHole } = state.sketch?.places[state.selected] ?? {};
    for (const each of actions.children) each.hidden = each.dataset.action === "open" ? !use : Boolean(isHole) && !["add", "paste", "remove"].includes(each.dataset.action);
    showFindings();
    const wanted = state.wantsField;
    state.wantsField = false;
    const needed = rows.find(({ field }) => field.is_required && !field.value) ?? rows[0];
    if (wanted === "kind") heading.querySelector("select")?.focus();
    else if (wanted === true || (wanted && needed?.field.is_required)) needed?.control.focus?.();
  });

  heading.onkeydown = ({ key }) => key === "Escape" && focusCanvas();
  on("selected sketch wantsField vocabulary", load);
  on("findings", showFindings);
  return element;
}
