// The events that the watched agent's tree declares, each with a way to send one.
import { fill, h, panel, title } from "./dom.js";
import { act, on, toast } from "./store.js";

const FIRST_VALUES = { int: "0", float: "0.0", bool: "false", text: "''" };

/** `type` is a type's name, or an enum's labels. */
const fieldFor = (name, type) => h("label", { class: "variable" }, h("span", {}, name), Array.isArray(type)
  ? h("select", { name }, type.map((label) => h("option", { value: JSON.stringify(label) }, label)))
  : h("input", { name, value: FIRST_VALUES[type] ?? "", placeholder: type, required: true, spellcheck: "false" }));

function eventForm(event, fields) {
  async function onsubmit(submission) {
    submission.preventDefault();
    const sent = await act("send", { event, fields: Object.fromEntries(new FormData(submission.target)) });
    if (sent !== undefined) toast(`Sent \`${event}\`. The agent sees it on its next tick.`);
  }
  return h("form", { class: "event", onsubmit },
    h("div", {}, h("code", {}, event), h("button", { "aria-label": `Send ${event}` }, "Send")), Object.entries(fields).map(([name, type]) => fieldFor(name, type)));
}

export function eventsPanel() {
  const body = h("div", { class: "body" });
  const element = panel("events", title("Events"), body);
  let drawn = "";
  on("mind", ({ mind }) => {
    const events = Object.entries((mind?.is_alive && mind.events) || {});
    element.hidden = events.length === 0;
    if (drawn !== (drawn = JSON.stringify(events))) fill(body, events.map(([name, fields]) => eventForm(name, fields)));
  });
  return element;
}
