// Designing a component: a slider for each of a template's properties, and the figures that follow.
import { field, showDialog } from "./dialogs.js";
import { button, fill, h, hint, panel, setText, spacer, title, withCode } from "./dom.js";
import { act, ask, coalesced, on, state, toast } from "./store.js";

export const spelt = (value) =>
  (typeof value === "number" ? value.toLocaleString("en", { maximumFractionDigits: 3, maximumSignificantDigits: 4, roundingPriority: "morePrecision" }) : String(value));

export const headline = (values, labels) => h("div", { class: "headline" }, Object.entries(labels).map(([key, label]) =>
  h("div", { "data-figure": key }, h("b", {}, spelt(values[key])), h("span", {}, label))));

export const workshopField = (isOptional) => h("label", { class: "field" }, h("span", {}, isOptional ? "Researched by" : "Workshop"),
  h("select", { name: "workshop" }, state.yard.workshops.map(([value, label]) => h("option", { value }, label)), isOptional && h("option", { value: "" }, "Nobody yet")));

function keepDesign() {
  const isLive = state.about.kind !== "templates";
  showDialog("Keep this design", [field("Name", "name", `my_${state.design.template}`), isLive && workshopField(true)], {
    "Add to the file": async ({ name }) => toast(await ask("write_design", { name })),
    ...(isLive && { "Put in the game": async ({ name, workshop }) => toast(await ask("add_design", { name, workshop: workshop ? +workshop : null })) }),
  });
}

export function figures(heading, values) {
  const rows = Object.entries(values).flatMap(([name, value]) =>
    value !== null && typeof value === "object" ? Object.entries(value).map(([part, each]) => [`${name}.${part}`, each]) : [[name, value]]);
  return rows.length > 0 && [h("h3", {}, heading), rows.map(([name, value]) =>
    h("div", { class: "figure", "data-figure": name }, h("span", {}, name), h("b", {}, spelt(value))))];
}

function control(name, { choices, description }, change) {
  const reading = h("output");
  const input = choices.length
    ? h("select", { oninput: () => change(choices[input.selectedIndex]) }, choices.map((choice) => h("option", {}, String(choice))))
    : h("input", { type: "range", oninput: () => change(+input.value) });
  input.setAttribute("aria-label", name);
  const [low, high] = [h("small"), h("small")];
  const element = h("div", { class: "property" }, h("div", {}, h("strong", {}, name), spacer(), reading),
    description && hint(withCode(description)), h("div", {}, low, input, high));
  return {
    element,
    show({ value, min, max, step, units, default: usual }) {
      setText(reading, `${spelt(value)} ${units}`.trim());
      if (choices.length) {
        input.selectedIndex = choices.indexOf(value);
        return;
      }
      // A slider needs both ends, so a missing one is put well beyond the default.
      const reach = (step || 1) * Math.ceil(Math.max(4 * Math.abs(usual), 10) / (step || 1));
      const from = min ?? Math.min(usual, 0) - (usual < 0 ? reach : 0);
      const to = max ?? usual + reach;
      Object.assign(input, { min: from, max: to, step: step || (to - from) / 200 || 1 });
      if (!input.matches(":active")) input.value = value;
      setText(low, spelt(from));
      setText(high, spelt(to));
    },
  };
}

export function componentPanels() {
  const [list, sliders, results] = [h("div", { class: "body choices" }), h("div", { class: "body" }), h("div", { class: "body" })];
  const [name, snippet] = [title(""), h("pre", { class: "snippet" })];
  let [layout, controls, changes] = ["", [], {}];
  const send = coalesced(() => ask("design", { template: state.design.template, values: { ...state.design.chosen, ...changes } }));
  const keep = button("Keep this design", keepDesign, { class: "primary" });
  const copy = () => navigator.clipboard.writeText(snippet.textContent).then(() => toast("Copied"));

  on("design", ({ design }) => {
    if (!design) return;
    const { template, templates, properties, description } = design;
    for (const key in changes) if (design.chosen[key] === changes[key]) delete changes[key];
    const shape = Object.entries(properties).map(([key, each]) => [key, each.choices, each.description]);
    if (layout !== (layout = JSON.stringify([template, templates, description, shape]))) {
      changes = {};
      controls = Object.entries(properties).map(([key, property]) => [key, control(key, property, (value) => {
        changes[key] = value;
        send();
      })]);
      setText(name, template);
      fill(list, templates.map((each) => button(each, () => act("design", { template: each, values: {} }), { "aria-pressed": String(each === template) })));
      fill(sliders, description && h("p", {}, withCode(description)), controls.map(([, each]) => each.element),
        controls.length === 0 && hint("This template has nothing to adjust."));
    }
    for (const [key, each] of controls) each.show(properties[key]);
    keep.disabled = Boolean(design.problem);
    fill(results, design.problem ? h("pre", { class: "problem", role: "alert" }, design.problem) : [
      headline(design, { mass: "mass", research: "research cost", build: "build cost" }),
      figures("Materials", design.materials), figures("Figures", design.figures), figures("Attributes", design.attributes)]);
    setText(snippet, design.yaml);
  });
  return [
    panel("templates", title("Templates"), list),
    panel("properties", name, sliders),
    panel("figures", [title("Mass and costs"), spacer(), keep], results),
    panel("design", [title("To paste under designs:"), spacer(), navigator.clipboard && button("Copy", copy)], snippet),
  ];
}
