// Ship Design: a body put together from designs, with its totals. It goes into the game, or into the templates.
import { figures, headline, spelt, workshopField } from "./components.js";
import { field, showDialog } from "./dialogs.js";
import { button, fill, h, hint, panel, spacer, title } from "./dom.js";
import { ask, coalesced, on, state, toast } from "./store.js";

const progressOf = ({ research, done }) => (done >= research ? "researched" : `research ${spelt(done)} of ${spelt(research)}`);

function order(name) {
  showDialog(`Order ${name}`, [workshopField(false), hint("The workshop researches what is still needed. Once that is done, order it again to build it.")], {
    Order: async ({ workshop }) => toast(await ask("order", { name, workshop: +workshop })),
  });
}

export function shipPanels() {
  const [designs, ships, totals] = [h("div", { class: "body" }), h("div", { class: "body" }), h("div", { class: "body" })];
  let [counts, layout, notes] = [{}, "", []];
  const parts = () => Object.fromEntries(Object.entries(counts).filter(([name, count]) => count > 0 && state.yard.designs.some((each) => each.name === name)));

  const total = coalesced(async () => {
    if (state.view !== "ships") return;
    keep.disabled = Object.keys(parts()).length === 0;
    if (keep.disabled) return void fill(totals, hint("Choose how many of each design the ship has."));
    try {
      const ship = await ask("ship_totals", { parts: parts() });
      fill(totals, headline(ship, { mass: "mass", research: "research still needed", build: "build cost" }), figures("Materials", ship.materials), figures("Totals", ship.totals),
        ship.unknown.length > 0 && hint(`The totals of ${ship.unknown.join(" and ")} need Python; open the studio with --leaves.`));
    } catch (error) {
      fill(totals, h("pre", { class: "problem" }, error.message));
    }
  });

  const keep = button("Keep this ship", () => {
    const keeping = (command) => async ({ name }) => toast(await ask(command, { name, parts: parts() }));
    showDialog("Keep this ship", field("Name", "name", ""),
      { "Add to the file": keeping("write_design"), ...(state.about.kind !== "templates" && { "Put in the game": keeping("add_ship") }) });
  }, { class: "primary" });

  function draw() {
    const { yard } = state;
    const orderButton = (name) => yard.workshops.length > 0 && button("Order", () => order(name), { "aria-label": `Order ${name}` });
    notes = yard.designs.map(() => h("small"));
    fill(designs, yard.designs.length === 0 && hint("There are no designs yet. Make one in the Components view."), yard.designs.map(({ name }, at) =>
      h("div", { class: "part" }, h("div", {}, h("strong", {}, name), notes[at]), orderButton(name), h("input", {
        type: "number", min: 0, max: 10_000, value: counts[name] ?? 0, "aria-label": `How many ${name}`,
        oninput({ target }) {
          counts[name] = Math.floor(+target.value);
          total();
        },
      }))));
    fill(ships, Object.keys(yard.bodies).length === 0 && hint("None has been designed yet."), Object.entries(yard.bodies).map(([name, body]) =>
      h("div", { class: "part" }, button(name, () => ((counts = { ...body }), draw(), show()), { class: "quiet" }), orderButton(name))));
  }

  function show() {
    state.yard.designs.forEach((design, at) => { notes[at].textContent = `${design.template} · mass ${spelt(design.mass)} · ${progressOf(design)}`; });
    total();
  }

  on("yard view", ({ yard }) => {
    if (!yard) return;
    if (layout !== (layout = JSON.stringify([yard.designs.map(({ name }) => name), yard.bodies, yard.workshops.length > 0]))) draw();
    show();
  });
  return [panel("ships", title("Ships"), ships), panel("parts", title("Designs"), designs), panel("totals", [title("This ship"), spacer(), keep], totals)];
}
