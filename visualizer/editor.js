// The text of the chosen program, with its findings. Each change goes to the server as a draft.
import { codeState, goToLine, mountCode, replaceText, showFindings } from "./code.js";
import { button, fill, h, hint, panel, spacer, withCode } from "./dom.js";
import { chooseProgram, inTurn, senders } from "./editing.js";
import { act, ask, coalesced, on, state, update } from "./store.js";
import { ownDocuments, saveCopy } from "./toolbar.js";

export function editorPanel() {
  const [tabs, frame, problems] = [h("div", { class: "files" }), h("div", { class: "code" }), h("div", { id: "problems" })];
  const conflict = h("div", { id: "conflict", role: "alert", hidden: true });
  const view = mountCode(frame);
  // `loaded` is the document in the editor, with the revision that the server last had from or gave to it.
  let [wantedKey, loaded] = [sessionStorage.getItem("document"), { key: "", revision: 0 }];
  let [isUnsent, isSending, isReplacing, followsChange] = [false, false, false, false];
  const current = () => ownDocuments().find(({ key }) => key === wantedKey) ?? ownDocuments()[0];

  const send = coalesced(async () => {
    if (!isUnsent) return;
    [isUnsent, isSending] = [false, true];
    const target = loaded;
    try {
      const changes = await ask("edit", { key: target.key, text: view.state.doc.toString(), since: target.revision });
      target.revision = changes.documents.find(({ key }) => key === target.key).revision;
      update(changes);
    } catch (error) {
      isUnsent ||= Boolean(error.isOffline);
      throw error;
    } finally {
      isSending = false;
    }
  });
  senders.push(send);

  function drawFindings() {
    const { findings, isChecking } = state;
    problems.className = isChecking || isUnsent ? "outdated" : "";
    if (isChecking || !findings) return;
    showFindings(view, findings.filter(({ key }) => key === loaded.key));
    fill(problems, findings.length === 0 && h("p", { class: "fine" }, "No problems"), findings.map((each) =>
      button([
        h("b", {}, each.key === loaded.key ? `Line ${each.line}` : `${each.file?.split(/[\\/]/).at(-1) ?? ""}:${each.line ?? ""}`),
        h("span", {}, withCode(each.message), each.fix && h("small", {}, withCode(each.fix))),
      ], () => each.key && goTo(each.key, each.line, each.column), { class: `finding ${each.severity}` })));
  }

  /** Selects the node that the cursor is in: the last to start on or above its line. */
  function selectNode() {
    const { number } = view.state.doc.lineAt(view.state.selection.main.head);
    const places = state.sketch?.places ?? [];
    let best = null;
    places.forEach(({ file, line }, index) => {
      if (file === loaded.key && line && line <= number && (best === null || line > places[best].line)) best = index;
    });
    const isOnSameLine = best !== null && places[state.selected]?.file === loaded.key && places[state.selected].line === places[best].line;
    if (!isOnSameLine && best !== state.selected) update({ selected: best });
  }

  function onupdate({ docChanged, selectionSet }) {
    if (docChanged && !isReplacing) {
      isUnsent = true;
      problems.className = "outdated";
      send();
    }
    if (selectionSet && view.hasFocus && !isReplacing) selectNode();
  }

  const load = coalesced(async () => {
    await send();
    const wanted = current();
    if (!wanted || state.view !== "editor" || isUnsent || (wanted.key === loaded.key && wanted.revision === loaded.revision)) return;
    // The diagram is drawn first.
    await inTurn(() => new Promise((done) => setTimeout(done)));
    const before = view.state.doc;
    const opened = await ask("open", { key: wanted.key }).catch(() => null);
    // What was typed meanwhile is newer.
    if (!opened || (wanted.key === loaded.key && (view.state.doc !== before || isSending))) return;
    isReplacing = true;
    if (wanted.key === loaded.key || (loaded.key && opened.text === before.toString())) replaceText(view, opened.text, followsChange || !view.hasFocus);
    else view.setState(codeState(opened.text, wanted.language, { words: () => state.vocabulary?.words, onupdate }));
    [isReplacing, followsChange, loaded] = [false, false, { key: wanted.key, revision: opened.revision }];
    drawFindings();
  });

  function open(key) {
    sessionStorage.setItem("document", (wantedKey = key));
    drawHeader();
    return load();
  }

  async function goTo(key, line, column) {
    if (!ownDocuments().some((each) => each.key === key)) chooseProgram(state.programs.find(({ files }) => files.includes(key))?.id ?? state.program.id);
    await open(key);
    if (loaded.key === key) goToLine(view, line, column);
  }

  const discard = async () => (await send(), update((await act("discard", { key: current().key })) ?? {}));
  const discardButton = button("Discard", discard, { class: "quiet" });
  const copyButton = button("Save a copy", () => saveCopy(current()), { class: "quiet" });
  const nothing = hint("");
  let drawnTabs = "";

  function drawHeader() {
    const [shown, own] = [current(), ownDocuments()];
    frame.hidden = problems.hidden = !shown;
    nothing.hidden = Boolean(shown);
    nothing.textContent = state.mind ? "This agent has no tree that can be written as text." : "Select an agent to edit its tree.";
    const isTwin = (one) => own.some((other) => other !== one && other.label === one.label);
    if (drawnTabs !== (drawnTabs = JSON.stringify([shown?.key, own.map(({ key, is_edited: isEdited }) => [key, isEdited])]))) {
      fill(tabs, own.map((each) => button(isTwin(each) ? `${each.folder}/${each.label}` : each.label, () => open(each.key),
        { "aria-pressed": String(each === shown), class: each.is_edited && "edited", title: each.key })));
    }
    [discardButton.hidden, copyButton.hidden, conflict.hidden] = [!shown?.is_edited, !shown?.is_stored, !shown?.is_in_conflict];
  }

  fill(conflict, h("span", {}, "This file changed on disk after you began editing."), button("Save mine as a copy", () => saveCopy(current())), button("Use the disk’s", discard));
  on("undone", ({ undone }) => {
    followsChange = true;
    if (!undone.includes(loaded.key)) wantedKey = undone[0];
  });
  on("documents program sketch", drawHeader);
  on("documents program view connected", load);
  on("findings isChecking", drawFindings);
  on("sketch", () => view.hasFocus && queueMicrotask(selectNode));
  on("jump", ({ jump, sketch }) => sketch.places[jump].line && goTo(sketch.places[jump].file, sketch.places[jump].line));
  on("jumpToLine", ({ jumpToLine: { file, line } }) => goTo(file, line, 1));
  addEventListener("beforeunload", (event) => (isUnsent || isSending) && event.preventDefault());
  return panel("editor", [tabs, spacer(), discardButton, copyButton], conflict, frame, nothing, problems);
}
