// CodeMirror, set up for trees and rules: highlighting, completion and the studio's colours.
import { h } from "./dom.js";
import * as cm from "./vendor/codemirror.js";

const { tags } = cm;

const rules = cm.StreamLanguage.define({
  languageData: { commentTokens: { line: "//" } },
  token(stream) {
    if (stream.match(/^\/\/.*/)) return "comment";
    if (stream.sol() && stream.match(/^\s*[a-z]+\s*:(?!=)/i)) return "propertyName";
    if (stream.match(/^(-->|:=|(and|or|mod)\b)/)) return "operator";
    if (stream.match(/^(wait|forward|backward|left|right|eat|attack|grow|bud|mate|serve)\b/)) return "keyword";
    if (stream.match(/^(nearby|ahead|random|smell|mem|[A-Z]{3,})\b/)) return "typeName";
    if (stream.match(/^\d+/)) return "number";
    if (!stream.match(/^\w+/)) stream.next();
    return null;
  },
});

const colours = cm.HighlightStyle.define([
  { tag: [tags.propertyName, tags.definition(tags.propertyName)], color: "var(--code-key)" },
  { tag: tags.keyword, color: "var(--success)", fontWeight: "600" },
  { tag: [tags.number, tags.string], color: "var(--code-value)" },
  { tag: tags.typeName, color: "var(--code-key)" },
  { tag: tags.operator, color: "var(--failure)" },
  { tag: [tags.comment, tags.separator, tags.squareBracket, tags.brace], color: "var(--muted)" },
]);

const look = cm.EditorView.theme({
  "&": { height: "100%", fontSize: "13px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.6" },
  ".cm-cursor": { borderLeftColor: "var(--ink)" },
  ".cm-gutters": { background: "var(--paper)", color: "var(--faint-ink)", border: "none" },
  ".cm-activeLine, .cm-activeLineGutter": { background: "color-mix(in srgb, var(--accent) 10%, transparent)" },
  ".cm-selectionBackground": { background: "color-mix(in srgb, var(--accent) 28%, transparent) !important" },
  ".cm-tooltip, .cm-panels": { background: "var(--paper)", color: "var(--ink)", border: "1px solid var(--line)" },
  ".cm-tooltip": { borderRadius: "6px", boxShadow: "var(--shadow)", maxWidth: "460px" },
  ".cm-tooltip-autocomplete > ul > li[aria-selected]": { background: "var(--accent)", color: "var(--on-accent)" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { fontFamily: "var(--mono)" },
  ".cm-textfield, .cm-button": { background: "var(--well)", color: "var(--ink)", border: "1px solid var(--line)" },
  ".cm-lint-marker": { width: "0.75em", height: "0.75em", marginTop: "0.2em" },
});

const oneLine = cm.EditorView.theme({
  "&": { fontSize: "12px" },
  ".cm-content": { padding: "4px 0" },
  ".cm-line": { padding: "0 7px" },
  ".cm-placeholder": { color: "var(--faint-ink)" },
});

/** Which of the server's lists of words suits the text before the cursor. */
function listFor(before, language) {
  if (/(^|\s)#|\/\//.test(before)) return null;
  if (language === "rules") return "rules";
  if (/(^\s*(- +)*|[{,]\s*)$/.test(before) && !/\([^)]*$/.test(before)) return "keys";
  if (/\b(id|name|description|include|brain): [^,]*$/.test(before)) return null;
  return { do: "actions", use: "subtrees", on: "events", send: "events", wait_for: "events" }[before.match(/\b(\w+):\s+$/)?.[1]] ?? "values";
}

/** `optionsAfter` gives the words that may follow the start of a line. */
function completion(optionsAfter, keepsEnter = false) {
  const complete = (context) => {
    const word = context.matchBefore(/[\p{L}_][\p{L}\p{N}_.]*/u);
    const from = word?.from ?? context.pos;
    const options = optionsAfter(context.state.sliceDoc(context.state.doc.lineAt(from).from, from));
    return options && (word || context.explicit) ? { from, options, validFor: /^[\w.]*$/ } : null;
  };
  return cm.autocompletion({ override: [complete], icons: false, defaultKeymap: !keepsEnter });
}

/** A new line starts under the keys of its item, or one level in from a key that has no value. */
function newLine(view) {
  const { from, to } = view.state.selection.main;
  const before = view.state.sliceDoc(view.state.doc.lineAt(from).from, from);
  const indent = before.match(/^\s*(- +)*/)[0].length + (/^[^#]*:\s*(#.*)?$/.test(before) ? 2 : 0);
  view.dispatch({ changes: { from, to, insert: `\n${" ".repeat(indent)}` }, selection: { anchor: from + 1 + indent }, scrollIntoView: true, userEvent: "input" });
  return true;
}

/** `words` gives the lists. The history is the server's, since the diagram shares it. */
export function codeState(text, language, { words, onupdate }) {
  return cm.EditorState.create({
    doc: text,
    extensions: [
      cm.lintGutter(), cm.lineNumbers(), cm.drawSelection(), cm.bracketMatching(), cm.EditorView.lineWrapping,
      cm.highlightActiveLine(), cm.highlightActiveLineGutter(), cm.syntaxHighlighting(colours), look,
      { yaml: [cm.yaml(), cm.keymap.of([{ key: "Enter", run: newLine }])], rules }[language] ?? [],
      completion((before) => words()?.[listFor(before, language)]),
      cm.keymap.of([{ key: "Tab", run: cm.acceptCompletion }, cm.indentWithTab, ...cm.defaultKeymap, ...cm.searchKeymap]),
      cm.EditorView.updateListener.of(onupdate),
      cm.EditorView.contentAttributes.of({ "aria-label": "Source" }),
    ],
  });
}

/** A field of a form. Tab takes a completion, as does Enter once the arrows have chosen one; else Enter ends. */
export function expressionField(label, { words, placeholder, onchange, ondone }) {
  const element = h("div", { class: "code expression" });
  const view = mountCode(element);
  let [isShowing, hasChosen] = [false, false];
  const choose = (forward) => (target) => (hasChosen = cm.moveCompletionSelection(forward)(target));
  const done = () => (ondone(), true);
  view.setState(cm.EditorState.create({
    extensions: [
      look, oneLine, cm.drawSelection(), cm.bracketMatching(), cm.EditorView.lineWrapping, cm.placeholder(placeholder), completion(words, true),
      cm.keymap.of([
        { key: "Tab", run: cm.acceptCompletion }, { key: "Ctrl-Space", run: cm.startCompletion },
        { key: "ArrowDown", run: choose(true) }, { key: "ArrowUp", run: choose(false) },
        { key: "Enter", run: (target) => (hasChosen && cm.acceptCompletion(target)) || done() },
        { key: "Escape", run: (target) => cm.closeCompletion(target) || done() }, ...cm.defaultKeymap,
      ]),
      cm.EditorView.updateListener.of(({ docChanged, state }) => {
        hasChosen &&= !docChanged;
        if (docChanged && !isShowing) onchange(state.doc.toString());
      }),
      cm.EditorView.contentAttributes.of({ "aria-label": label }),
    ],
  }));
  return {
    element,
    show(value) {
      isShowing = true;
      if (view.state.doc.toString().trim() !== value.trim()) replaceText(view, value.trim());
      isShowing = false;
    },
    mark: (findings) => showFindings(view, findings),
    focus() {
      view.dispatch({ selection: { anchor: 0, head: view.state.doc.length } });
      view.focus();
    },
  };
}

/** In a shadow root CodeMirror adopts its style sheet, which the page's policy allows; elsewhere it writes one. */
export function mountCode(element) {
  const root = element.attachShadow({ mode: "open" });
  return new cm.EditorView({ root, parent: root });
}

/** Changes only the part that differs, so that the cursor and the scroll stay put unless they are to `follow`. */
export function replaceText(view, text, follow = false) {
  const old = view.state.doc.toString();
  let [from, tail] = [0, 0];
  while (from < old.length && old[from] === text[from]) from++;
  while (tail < Math.min(old.length, text.length) - from && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  const changes = { from, to: old.length - tail, insert: text.slice(from, text.length - tail) };
  if (old !== text) view.dispatch({ changes, ...(follow && { selection: { anchor: text.length - tail }, scrollIntoView: true }) });
}

function offsetOf(view, line, column) {
  const { from, to } = view.state.doc.line(Math.min(Math.max(line, 1), view.state.doc.lines));
  return [Math.min(from + column - 1, to), to];
}

/** With a `column`, the keyboard goes there too. */
export function goToLine(view, line, column) {
  const [start, end] = offsetOf(view, line, 1);
  const anchor = column ? offsetOf(view, line, column)[0] : start + view.state.sliceDoc(start, end).match(/^[\s-]*/)[0].length;
  view.dispatch({ selection: { anchor }, effects: cm.EditorView.scrollIntoView(anchor, { y: "nearest", yMargin: 40 }) });
  if (column) view.focus();
}

export function showFindings(view, findings) {
  view.dispatch(cm.setDiagnostics(view.state, findings.map(({ line, column, severity, message, fix }) => {
    const [from, end] = offsetOf(view, line, column);
    const to = from + (view.state.sliceDoc(from, end).match(/^[\w.]+/)?.[0].length ?? end - from);
    return { from, to, severity, message: fix ? `${message}; ${fix}` : message };
  })));
}
