// `explain()` for the tick on show.
import { fill, h, hint, panel, setText, title, withCode } from "./dom.js";
import { onCalmly, state } from "./store.js";

const MOST_LINES = 120;
const WAITING_FOR_HOST = "This agent has not ticked since it was selected. (Calls to a tick method kept in a variable are not seen.)";

/** A name may hold a colon itself, so the longest that the tree has is taken. */
function subjectAndRest(line) {
  const words = line.trim();
  const names = line.startsWith(" ") && words.split(": ").length > 2 ? (state.diagram?.places ?? []).map(({ label }) => label) : [];
  const [name] = names.filter((each) => words.startsWith(`${each}: `)).sort((one, other) => other.length - one.length);
  return name ? [name, words.slice(name.length + 2)] : words.match(/^([^:`]*): (.*)$/)?.slice(1) ?? ["", words];
}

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
  const failure = h("pre", { class: "problem", role: "alert", hidden: true });
  let shown = null;
  onCalmly("tick view diagram", ({ tick, view, about, clock, diagram }) => {
    if (view === "world" || view === "editor") return;
    const [first, ...rest] = tick?.why.split("\n").filter((line) => line !== "Because:") ?? [""];
    setText(summary, first);
    setText(failure, (tick && state.timeline?.marks?.[tick.number]) || "");
    failure.hidden = !failure.textContent;
    if (shown === (shown = tick ? [diagram?.scene, ...rest].join("\n") : [clock.running, state.isPlayingBack].join())) return;
    const hidden = Math.max(rest.length - MOST_LINES, 0);
    // The reasons that decided come last, and what it is doing comes first.
    const lines = hidden ? [...rest.slice(0, 10), ` … ${hidden} more`, ...rest.slice(10 + hidden)] : rest;
    fill(body, tick ? h("dl", {}, lines.map(explanationLine)) : hint(state.isPlayingBack ? "Choose a scenario to play it back." : about.is_hosted && clock.running ? WAITING_FOR_HOST : "Press Step or Run, and each choice is explained here."));
  });
  return panel("why", [title("Why"), summary], failure, body);
}
