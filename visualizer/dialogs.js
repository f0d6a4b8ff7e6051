// Dialogs. One whose action fails stays open and shows the error.
import { MAX_MESSAGE_BYTES, TOO_LARGE } from "./connection.js";
import { button, h, hint, spacer } from "./dom.js";
import { ask, toast } from "./store.js";

/** `actions` maps labels to async functions of the form's values. The last is the default. */
export function showDialog(heading, content, actions, onclose = () => {}) {
  const problem = h("pre", { class: "problem", role: "alert", hidden: true });
  const labels = Object.keys(actions);
  const form = h("form", {}, h("h2", {}, heading), content, problem,
    h("footer", {}, button("Cancel", () => dialog.close(), { class: "quiet" }), spacer(), labels.map((label) =>
      label === labels.at(-1) ? h("button", { class: "primary" }, label) : button(label, () => perform(label)))));
  const dialog = h("dialog", { onclose: () => (dialog.remove(), onclose()) }, form);

  async function perform(label) {
    if (!form.reportValidity() || form.inert) return;
    form.inert = true;
    try {
      await actions[label](Object.fromEntries(new FormData(form)));
      dialog.close();
    } catch (error) {
      Object.assign(problem, { textContent: error.message, hidden: false });
    }
    form.inert = false;
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    perform(labels.at(-1));
  };
  document.body.append(dialog);
  dialog.showModal();
}

/** @type {(label: string, name: string, value: unknown, properties?: object) => HTMLElement & Record<string, any>} */
export const field = (label, name, value, properties = { type: "text", pattern: ".*\\S.*" }) =>
  h("label", { class: "field" }, h("span", {}, label), h("input", { name, value, required: true, ...properties }));

export const numberField = (label, name, value, min, max) => field(label, name, value, { type: "number", min, max });

export const fileNameFrom = (name) => name.replace(/[^\p{L}\p{N}_-]+/gu, "-").replace(/^-|-$/g, "").toLowerCase() || "untitled";

export const withSuffix = (name, suffix) => `${name.trim().replace(/\.(html|json)$/i, "")}.${suffix}`;

export function askWhereToSave(heading, name, command, parameters = {}, why = "") {
  showDialog(heading, [why && h("pre", { class: "problem", role: "alert" }, why), field("File name", "name", name), hint("It goes in the studio’s folder, and never replaces a file.")], {
    Save: async (values) => toast(`Saved ${await ask(command, { ...parameters, name: values.name })}`),
  });
}

/** A list of the folder's files of one kind, and a way to upload another. `chosen` gives a command's arguments. */
export async function fileChooser(kind) {
  const files = (await ask("choices")).filter((file) => file.kind === kind);
  const groups = Object.entries({ folder: "In this folder", example: "Examples" }).map(([origin, label]) =>
    h("optgroup", { label }, files.filter((file) => file.origin === origin).map((file) => h("option", { value: file.path }, file.label))));
  const list = h("select", { size: 8, "aria-label": "File" }, groups.filter((group) => group.children.length));
  const upload = h("input", { type: "file", multiple: true, "aria-label": "Upload" });
  list.selectedIndex = 0;
  list.onchange = () => { upload.value = ""; };
  upload.onchange = () => { list.selectedIndex = -1; };
  return {
    element: [list, h("label", { class: "field" }, h("span", {}, "Or upload one, with any files that it names"), upload)],
    async chosen() {
      const picked = [...upload.files];
      if (!picked.length) return { path: list.value };
      if (picked.reduce((sum, { size }) => sum + size, 0) > MAX_MESSAGE_BYTES) throw new Error(TOO_LARGE);
      return { path: picked[0].name, uploads: Object.fromEntries(await Promise.all(picked.map(async (file) => [file.name, await textOf(file, upload)]))) };
    },
  };
}

async function textOf(file, input) {
  // A browser will not read a file that has changed since it was chosen.
  const bytes = await file.arrayBuffer().catch(() => {
    input.value = "";
    throw new Error(`${file.name} has changed since you chose it. Choose it again.`);
  });
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`${file.name} is not UTF-8 text. Save it as UTF-8.`);
  }
}
