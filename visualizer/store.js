// The state that every panel draws from, and the way to ask for a change.
//
// Most parts come from the server; bt_critters/studio/workspace.py lists them. This page's own are `view`,
// `theme`, `diagram`, `picked` (a place), `inside` (a subtree), `hexes`, `placing`, and those that editing.js lists.
import { h, iconButton, withCode } from "./dom.js";

const CALM_MS = 160;

/** @type {Record<string, any>} */
export const state = {};
const watchers = [];
let backend;
// While a recording plays: its commands, and the server's own values of the parts that it stands in for.
let [ownCommands, setAside] = [{}, {}];

export function useBackend(answer) {
  backend = answer;
}

/** Calls `draw` after each update that has any of these parts. */
export function on(parts, draw) {
  watchers.push([parts.split(" "), draw]);
}

/** As `on`, but while running it draws only a few times a second: nobody reads faster, and text is slow to lay out. */
export function onCalmly(parts, draw) {
  let [timer, drawnAt] = [null, 0];
  on(`${parts} clock`, () => {
    const wait = state.clock.running ? drawnAt + CALM_MS - performance.now() : 0;
    const drawNow = () => {
      drawnAt = performance.now();
      draw(state);
    };
    clearTimeout(timer);
    if (wait > 0) timer = setTimeout(drawNow, wait);
    else drawNow();
  });
}

export function update(changes) {
  Object.assign(state, changes);
  for (const [parts, draw] of watchers) if (state.about && parts.some((part) => part in changes)) draw(state);
}

/** An update from the server. */
export function receive(changes) {
  const hidden = Object.keys(changes).filter((part) => part in setAside);
  for (const part of hidden) setAside[part] = changes[part];
  update(Object.fromEntries(Object.entries(changes).filter(([part]) => !hidden.includes(part))));
}

/** Shows these parts, and answers these commands, in the server's place. With null, the server's come back. */
export function standIn(parts, commands = {}) {
  const restored = setAside;
  setAside = Object.fromEntries(Object.keys(parts ?? {}).map((part) => [part, part in restored ? restored[part] : state[part]]));
  ownCommands = commands;
  update({ ...restored, ...parts, isPlayingBack: Boolean(parts) });
}

/** Gives the command's result, or throws its error. */
export const ask = async (command, parameters = {}) => (command in ownCommands ? ownCommands[command](parameters) : backend(command, parameters));

/** As `ask`, but an error is shown, and the result is then undefined. */
export const act = (command, parameters) => ask(command, parameters).catch((error) => toast(error.message, "error"));

/** Wraps async work so that only one call runs at a time, and any calls made meanwhile become one more. */
export function coalesced(work) {
  let running = null;
  let isWanted = false;
  return () => {
    isWanted = true;
    return (running ??= (async () => {
      while (isWanted) {
        isWanted = false;
        await work().catch((error) => error.isOffline || toast(error.message, "error"));
      }
      running = null;
    })());
  };
}

/** `severity` is "error", "warning", or nothing for good news. */
export function toast(text, severity = "") {
  document.querySelector(".toast")?.remove();
  const message = text.includes("\n") ? h("pre", {}, text) : h("span", {}, withCode(text));
  const note = h("div", { class: `toast ${severity}`, role: severity ? "alert" : "status" },
    message, iconButton("close", "Dismiss", () => note.remove()));
  document.body.append(note);
  setTimeout(() => note.remove(), severity ? 20_000 : 4000);
}
