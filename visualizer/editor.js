// The editor panel. Each change goes to the server as a draft, which other tabs and the diagram then follow.
import { codeState, goToLine, mountCode, replaceText, showFindings } from "./code.js";
import { askWhereToSave, fileNameFrom } from "./dialogs.js";
import { button, fill, h, hint, panel, spacer, withCode } from "./dom.js";
import { act, ask, coalesced, on, state, toast, update } from "./store.js";

const CHECK_DELAY_MS = 250;

export function editorPanel() {
  const [tabs, status] = [h("div", { class: "files" }), h("span", { id: "file-status", class: "muted" })];
  const [frame, problems] = [h("div", { class: "code" }), h("div", { id: "problems" })];
  const conflict = h("div", { id: "conflict", role: "alert", hidden: true });
  const view = mountCode(frame);
  // `loaded` is the document in the editor, with the revision that the server last had from or gave to it.
  let [wantedKey, loaded, words, checking] = [sessionStorage.getItem("document"), {}, null, null];
  let [isUnsent, isSending, isReplacing] = [false, false, false];
  const current = () => state.documents.find(({ key }) => key === wantedKey) ?? state.documents[0];

  const send = coalesced(async () => {
    if (!isUnsent) return;
    [isUnsent, isSending] = [false, true];
    const target = loaded;
    try {
      const edited = await ask("edit", { key: target.key, text: view.state.doc.toString(), since: target.revision });
      target.revision = edited.revision;
      // The next frame says this too, but the diagram need not wait for it.
      update({ documents: state.documents.map((each) => (each.key === edited.key ? edited : each)) });
    } catch (error) {
      isUnsent ||= Boolean(error.isOffline);
      throw error;
    } finally {
      isSending = false;
      checkSoon();
    }
  });

  const check = coalesced(async () => {
    const { key } = loaded;
    if (key !== current()?.key) return;
    const findings = await ask("findings", { key }).catch(() => null);
    if (!findings || key !== loaded.key) return;
    problems.className = "";
    showFindings(view, findings.filter((each) => each.is_here));
    fill(problems, findings.length === 0 && h("p", { class: "fine" }, "No problems"), findings.map((each) =>
      button([
        h("b", {}, each.is_here ? `Line ${each.line}` : `${each.file?.split(/[\\/]/).at(-1) ?? ""}:${each.line ?? ""}`),
        h("span", {}, withCode(each.message), each.fix && h("small", {}, withCode(each.fix))),
      ], () => each.is_here && goToLine(view, each.line, each.column), { class: `finding ${each.severity}` })));
  });

  function checkSoon() {
    clearTimeout(checking);
    checking = setTimeout(check, CHECK_DELAY_MS);
  }

  /** Lights the node that the cursor is in: the last to start on or above its line. */
  function lightNode() {
    const { number } = view.state.doc.lineAt(view.state.selection.main.head);
    const places = state.diagram?.places ?? [];
    let best = null;
    places.forEach(({ file, line }, index) => {
      if (file === loaded.key && line <= number && (best === null || line > places[best].line)) best = index;
    });
    const isOnSameLine = best !== null && places[state.picked]?.file === loaded.key && places[state.picked].line === places[best].line;
    if (!isOnSameLine && best !== state.picked) update({ picked: best });
  }

  function onupdate({ docChanged, selectionSet }) {
    if (docChanged && !isReplacing) {
      isUnsent = true;
      problems.className = "outdated";
      send();
    }
    if (selectionSet) lightNode();
  }

  const load = coalesced(async () => {
    await send();
    const wanted = current();
    if (!wanted || state.view !== "editor" || isUnsent) return;
    const scene = state.mind?.scene;
    if (wanted.key !== loaded.key || wanted.revision !== loaded.revision || scene !== loaded.scene) {
      const before = view.state.doc;
      const opened = await ask("open", { key: wanted.key }).catch(() => null);
      // What was typed meanwhile is newer.
      if (!opened || (wanted.key === loaded.key && (view.state.doc !== before || isSending))) return;
      isReplacing = true;
      if (loaded.key && (wanted.key === loaded.key || opened.text === view.state.doc.toString())) replaceText(view, opened.text);
      else view.setState(codeState(opened.text, wanted.language, { words: () => words, keys: { "Mod-s": save, "Mod-Enter": apply }, onupdate }));
      [isReplacing, words, loaded] = [false, opened.words, { key: wanted.key, revision: opened.revision, scene }];
    }
    checkSoon();
  });

  async function apply() {
    await send();
    if ((await act("apply")) !== undefined) toast("Applied. The agents carry on with the new tree.");
  }

  function saveCopy() {
    const { key, label, language } = current();
    const name = /\.\w+$/.test(label) ? label : `${fileNameFrom(state.mind?.label ?? "")}.${language === "rules" ? "txt" : language}`;
    askWhereToSave("Save a copy", current().is_stored ? name.replace(/(\.\w+)?$/, "-copy$1") : name, "save_copy", { key });
  }

  async function save() {
    await send();
    if (!current().is_stored) saveCopy();
    else if ((await act("save", { key: current().key })) !== undefined) toast(`Saved ${current().label}`);
  }

  function open(key) {
    sessionStorage.setItem("document", (wantedKey = key));
    drawHeader();
    return load();
  }

  const discard = async () => (await send(), act("discard", { key: current().key }));
  const discardButton = button("Discard", discard, { class: "quiet" });
  const saveButton = button("Save", save, { title: "Ctrl+S" });
  const applyButton = button("Apply", apply, { class: "primary", title: "Hot-reload the running agents (Ctrl+Enter)" });
  const nothing = hint("");

  function drawHeader() {
    const [shown, { documents, mind }] = [current(), state];
    frame.hidden = problems.hidden = saveButton.hidden = !shown;
    nothing.hidden = Boolean(shown);
    nothing.textContent = mind ? "This tree holds Python objects, so it has no text to edit." : "Select an agent to edit its tree.";
    const isTwin = (one) => documents.some((other) => other !== one && other.label === one.label);
    fill(tabs, documents.map((each) => button(isTwin(each) ? `${each.folder}/${each.label}` : each.label, () => open(each.key),
      { "aria-pressed": String(each === shown), class: each.is_edited && "edited", title: each.key })));
    const own = documents.filter(({ key }) => mind?.files.includes(key));
    applyButton.hidden = !own.includes(shown);
    applyButton.disabled = !mind?.is_alive || own.every((each) => each.is_applied);
    discardButton.hidden = !shown?.is_edited;
    saveButton.disabled = shown?.is_stored && !shown.is_edited;
    saveButton.textContent = shown?.is_stored ? "Save" : "Save a copy";
    status.textContent = [shown?.is_edited && "Not saved", own.includes(shown) && !shown.is_applied && "Not applied"].filter(Boolean).join(" · ");
    conflict.hidden = !shown?.is_in_conflict;
  }

  fill(conflict, h("span", {}, "This file changed on disk after you began editing."), button("Save mine as a copy", saveCopy), button("Use the disk’s", discard));
  on("documents mind", drawHeader);
  on("documents mind view connected", load);
  on("diagram", () => view.hasFocus && lightNode());
  on("jump", async ({ jump, diagram }) => {
    const { file, line } = diagram.places[jump];
    if (!file) return;
    await open(file);
    goToLine(view, line);
  });
  addEventListener("beforeunload", (event) => (isUnsent || isSending) && event.preventDefault());
  return panel("editor", [tabs, spacer(), status, discardButton, saveButton, applyButton], conflict, frame, nothing, problems);
}
