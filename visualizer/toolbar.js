// The editor's bar: the folder's files, the program being edited, the history, and Save, Apply and Restart.
import { askWhereToSave, field, fileNameFrom, showDialog } from "./dialogs.js";
import { button, counted, fill, h, hint, iconButton, segmented, setText, spacer } from "./dom.js";
import { chooseProgram, inTurn, sendTyping, undo } from "./editing.js";
import { act, ask, on, state, toast, update } from "./store.js";

const settled = () => sendTyping().then(() => inTurn(() => {}));

/** The documents of the chosen program, with any that only its draft includes. */
export function ownDocuments() {
  const { program, sketch, documents } = state;
  const keys = new Set([...(program?.files ?? []), ...(sketch?.program === program?.id ? sketch?.files ?? [] : [])]);
  return [...keys].map((key) => documents.find((each) => each.key === key)).filter(Boolean);
}

export function saveCopy({ key, label, language, is_stored: isStored }, why = "") {
  const name = /\.\w+$/.test(label) ? label : `${fileNameFrom(state.program.label)}.${language === "rules" ? "txt" : language}`;
  askWhereToSave("Save a copy", isStored ? name.replace(/(\.\w+)?$/, "-copy$1") : name, "save_copy", { key }, why);
}

const isUnsaved = (each) => each.is_edited || each.is_missing;

async function save() {
  await settled();
  const own = ownDocuments();
  const unsaved = own.filter(isUnsaved);
  for (const each of unsaved.length ? unsaved : own.slice(0, 1)) {
    if (!each.is_stored) return saveCopy(each);
    try {
      await ask("save", { key: each.key });
    } catch (error) {
      return each.is_in_conflict || error.isOffline ? toast(error.message, "error") : saveCopy(each, error.message);
    }
  }
  if (unsaved.length) toast(`Saved ${unsaved.map(({ label }) => label).join(" and ")}`);
}

async function tell(command, parameters) {
  await settled();
  const outcome = await act(command, parameters);
  if (outcome) toast(outcome);
}

const apply = () => tell("apply", { program: state.program.id });
export const restart = () => tell("restart", {});

const open = (command, parameters) => ask(command, parameters).then(() => update({ view: "editor" }));

export function newTree() {
  showDialog("New tree", [field("Name", "name", ""), hint("It becomes a YAML file in the studio’s folder, which you can play before any Python exists.")], {
    Create: ({ name }) => open("new_tree", { name }),
  });
}

export async function openFile() {
  const files = (await act("files")) ?? [];
  const list = h("select", { name: "path", size: 10, required: true, "aria-label": "File" }, files.map(({ path, kind }) => h("option", { value: path }, `${path} · ${kind}`)));
  list.selectedIndex = 0;
  showDialog("Open a file", [files.length ? list : hint("This folder has no tree or world yet."), hint("It replaces what is running. Unsaved edits are kept.")],
    files.length ? { Open: ({ path }) => open("open_file", { path }) } : { "New tree": newTree });
}

export function toolbar() {
  const programs = h("select", { "aria-label": "Program", onchange: () => chooseProgram(programs.value) });
  const [status, panes] = [h("span", { id: "file-status", class: "muted" }), h("div", { id: "panes" })];
  const files = [iconButton("plus", "New tree", newTree), iconButton("folder", "Open a file", openFile)];
  const [back, forward] = [iconButton("undo", "Undo", () => undo()), iconButton("redo", "Redo", () => undo(true))];
  const saveButton = button("Save", save, { title: "Ctrl+S" });
  const restartButton = button("Restart", restart, { title: "Start afresh, with your edits" });
  const applyButton = button("Apply", apply, { class: "primary", title: "Hot-reload all that run this (Ctrl+Enter)" });
  let listed = "";

  on("programs program documents sketch history about problem", ({ programs: all, program, history, about, problem }) => {
    const labels = all.map(({ id, label, users, noun, can_apply: canApply }) => [id, canApply ? `${label} · ${counted(users, noun)}` : label]);
    if (listed !== JSON.stringify(labels) && document.activeElement !== programs) {
      listed = JSON.stringify(labels);
      fill(programs, labels.map(([value, label]) => h("option", { value }, label)));
    }
    programs.value = program?.id;
    const own = ownDocuments();
    for (const each of files) each.hidden = about.is_hosted;
    [back.disabled, forward.disabled] = [!history.can_undo, !history.can_redo];
    programs.hidden = saveButton.hidden = !program;
    saveButton.disabled = own[0]?.is_stored && !own.some(isUnsaved);
    setText(saveButton, own[0]?.is_stored ? "Save" : "Save a copy");
    restartButton.hidden = about.is_hosted || !about.file || Boolean(problem) || about.kind === "templates";
    applyButton.hidden = !(program?.can_apply || problem);
    applyButton.disabled = program?.is_current;
    setText(applyButton, problem ? "Start" : "Apply");
    const stale = all.filter((each) => !each.is_current && each.files.some((key) => program?.files.includes(key)));
    const waits = problem ? "Not running yet" : stale.some((each) => each.can_apply) ? "Not applied" : about.is_hosted ? "Not used until the host loads it again" : "Not used until you restart";
    setText(status, [own.some((each) => each.is_missing) && "Its file is gone", own.some(isUnsaved) && "Not saved", stale.length && about.kind !== "templates" && waits].filter(Boolean).join(" · "));
    document.body.classList.toggle("treeless", !program?.has_tree);
  });

  function showPanes(chosen) {
    sessionStorage.setItem("panes", (document.body.dataset.panes = chosen));
    fill(panes, segmented({ diagram: "Diagram", both: "Both", text: "Text" }, chosen, showPanes));
  }
  showPanes(sessionStorage.getItem("panes") ?? "both");

  addEventListener("keydown", (event) => {
    const target = /** @type {Element} */ (event.target);
    if (state.view !== "editor" || !(event.ctrlKey || event.metaKey) || target.closest("dialog")) return;
    const history = target.matches("input") ? {} : { z: () => undo(event.shiftKey), y: () => undo(true) };
    const work = { s: save, enter: () => !applyButton.hidden && apply(), ...history }[event.key.toLowerCase()];
    if (!work) return;
    event.preventDefault();
    event.stopPropagation();
    work();
  }, { capture: true });
  return h("div", { id: "toolbar", class: "panel" }, files, programs, back, forward, panes, spacer(), status, restartButton, saveButton, applyButton);
}

/** What an empty folder opens with. */
export const welcomePanel = () => h("section", { id: "welcome", class: "panel" },
  h("h2", {}, "Build a behaviour tree"), hint("Drag nodes together, and play the tree with stand-ins. No Python is needed yet."),
  h("div", {}, button("New tree", newTree, { class: "primary" }), button("Open a file", openFile)));
