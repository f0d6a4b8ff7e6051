// `explain()` for the tick on show.
import { fill, h, hint, panel, setText, title, withCode } from "./dom.js";
import { onCalmly } from "./store.js";

const MOST_LINES = 120;
const WAITING_FOR_HOST = "This agent has not ticked since it was selected. (Calls to a tick method kept in a variable are not seen.)";

const subjectAndRest = (line) => line.trim().match(/^([^:`]*): (.*)$/)?.slice(1) ?? ["", line.trim()];

function explanationLine(line, at, lines) {
  const [subject, rest] = subjectAndRest(line);
  const isRepeated = at > 0 && subjectAndRest(lines[at - 1])[0] === subject;
  const kind = line.startsWith(" ") ? "reason" : subject.toLowerCase();
  const words = withCode(rest).map((part) => typeof part !== "string" ? part :
    part.split(/\bis (true|false)\b/).map((piece, at) => (at % 2 ? ["is ", h("b", { "data-verdict": piece }, piece)] : piece)));
  return [h("dt", { "data-kind": kind, title: subject }, !isRepeated && subject), h("dd", {}, words)];
}

export function whyPanel() {
  const [summary, body] = [h("span", { class: "muted" }), h("div", { class: "body" })];
  let shown = null;
  onCalmly("tick view", ({ tick, view, about, clock }) => {
    if (view === "world") return;
    const [first, ...rest] = tick?.why.split("\n").filter((line) => line !== "Because:") ?? [""];
    setText(summary, first);
    if (shown === (shown = tick ? rest.join("\n") : clock.running)) return;
    const hidden = Math.max(rest.length - MOST_LINES, 0);
    // The reasons that decided come last, and what it is doing comes first.
    const lines = hidden ? [...rest.slice(0, 10), ` … ${hidden} more`, ...rest.slice(10 + hidden)] : rest;
    fill(body, tick ? h("dl", {}, lines.map(explanationLine)) : hint(about.is_hosted && clock.running ? WAITING_FOR_HOST : "Press Step or Run, and each choice is explained here."));
  });
  return panel("why", [title("Why"), summary], body);
}
