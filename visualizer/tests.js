// The tree's scenarios and promises. Their coverage is shown on the diagram, and any one can be played back.
import { askWhereToSave } from "./dialogs.js";
import { button, counted, fill, h, hint, panel, spacer, title, withCode } from "./dom.js";
import { inTurn, sendTyping } from "./editing.js";
import { play, showStill, stopPlaying } from "./playback.js";
import { ask, on, state, update } from "./store.js";

const SIGNS = { passed: "✓", proved: "✓", failed: "✗", broken: "✗", unknown: "?", finding: "!" };

function row(outcome, name, details, onclick) {
  const content = [h("b", { "data-outcome": outcome, title: outcome }, SIGNS[outcome]), h("span", {}, withCode(name), details.map((line) => h("small", {}, withCode(line))))];
  return onclick ? button(content, onclick, { class: "outcome", "aria-pressed": "false" }) : h("div", { class: "outcome" }, content);
}

export function testsPanel() {
  const [scenarios, promises] = [h("div"), h("div")];
  const [runButton, verifyButton] = [button("Run again", () => run()), button("Verify", () => verify())];
  let [outcome, isOpen] = [null, false];
  let busy = Promise.resolve();

  /** The server does one at a time. An error takes the place of `part`. */
  function working(part, note, work) {
    if (note) fill(part, hint(note));
    return (busy = busy.then(sendTyping).then(() => inTurn(() => {})).then(() => work({ program: state.program?.id ?? "" }))
      .catch((error) => void fill(part, h("pre", { class: "problem", role: "alert" }, error.message))));
  }

  function choose(chosen) {
    for (const each of element.querySelectorAll("button.outcome")) each.setAttribute("aria-pressed", String(each === chosen));
  }

  function showCoverage() {
    choose(scenarios.querySelector("button"));
    if (!isOpen) return;
    showStill("Coverage", outcome.diagram, outcome.visits);
    update({ colouring: "heat", unvisited: outcome.unvisited });
  }

  const playing = (number, isFound) => ({ currentTarget }) => {
    choose(currentTarget);
    working(isFound ? promises : scenarios, "", async (program) => {
      const { recording, failures } = await ask("play_scenario", { ...program, number, is_found: isFound });
      if (!isOpen) return;
      play(recording, failures.length ? { marks: { [recording.ticks.length - 1]: failures.join("\n") } } : { first: 0 });
      update({ colouring: "status", unvisited: [] });
    });
  };

  const run = () => working(scenarios, "Running…", async (program) => {
    outcome = await ask("run_scenarios", program);
    if (!outcome) return void fill(scenarios, hint("This tree has no scenarios yet. Play it with stand-ins in the Mind view, and press Save as scenario."));
    const { results, visits, file } = outcome;
    const failed = results.filter(({ failures }) => failures.length).length;
    const reached = `${visits.filter(Boolean).length} of ${counted(visits.length, "node")} ran.`;
    fill(scenarios,
      row(failed ? "failed" : "passed", `${results.length - failed} of ${counted(results.length, "scenario")} pass`, [`${file}: ${reached}`], showCoverage),
      results.map(({ name, failures }, number) => row(failures.length ? "failed" : "passed", name, failures, playing(number, false))));
    showCoverage();
  });

  const verify = () => working(promises, "Verifying, for up to half a minute…", async (program) => {
    const { verdicts, assumptions } = await ask("verify", program);
    const keep = () => askWhereToSave("Save the failing scenarios", `${state.program.label}-found.scenario.yaml`, "save_found", program);
    fill(promises,
      verdicts.length === 0 && hint("There are no promises, and no mistakes were found."),
      verdicts.map(({ name, verdict, reason, story, number }) => row(verdict, name, [...story, reason].filter(Boolean), number !== null && playing(number, true))),
      verdicts.some(({ number }) => number !== null) && button("Save the failing scenarios", keep),
      assumptions.length > 0 && h("details", {}, h("summary", {}, "What was assumed"), assumptions.map((line) => hint(line))));
  });

  on("view about", ({ view }) => {
    if (isOpen === (isOpen = view === "tests")) return;
    if (!isOpen) {
      stopPlaying();
      return update({ colouring: "status", unvisited: [] });
    }
    fill(promises, hint("Verify proves the promises in the scenario file for every run, and looks for mistakes."));
    queueMicrotask(run);
  });
  const element = panel("tests", [title("Tests"), spacer(), runButton, verifyButton],
    h("div", { class: "body" }, h("h3", {}, "Scenarios"), scenarios, h("h3", {}, "Promises"), promises));
  return element;
}
