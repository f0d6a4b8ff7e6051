// The buttons that make, load, fill and save a world.
import { askWhereToSave, fileChooser, fileNameFrom, numberField, showDialog } from "./dialogs.js";
import { button, download, h, iconButton } from "./dom.js";
import { ask, on, state, toast, update } from "./store.js";

function newWorld() {
  const fields = h("div", { class: "pairs" },
    numberField("Width", "width", 50, 1, 2000), numberField("Height", "height", 87, 1, 2000),
    numberField("Rocks, % of hexes", "rocks", 4, 0, 100), numberField("Food, % of hexes", "food", 3, 0, 100));
  showDialog("New world", fields, {
    Create: ({ width, height, rocks, food }) => ask("new_world", { width: +width, height: +height, rocks: rocks / 100, food: food / 100 }),
  });
}

async function loadWorld() {
  const chooser = await fileChooser("world");
  showDialog("Load a world", chooser.element, {
    async Load() {
      const warnings = await ask("load_world", await chooser.chosen());
      if (warnings) toast(warnings, "warning");
    },
  });
}

async function addCritters() {
  const chooser = await fileChooser("critter");
  showDialog("Add critters", [chooser.element, numberField("How many", "count", 20, 1, 1_000_000)], {
    async "Place by clicking"() {
      const file = await chooser.chosen();
      update({ placing: { file, label: file.path.split(/[\\/]/).at(-1) } });
    },
    "Add at random": async ({ count }) => ask("add_critters", { ...(await chooser.chosen()), count: +count }),
  });
}

const savedName = () => `${fileNameFrom(state.about.name)}-${state.clock.steps}.json`;
const reporting = (work) => () => work().catch((error) => toast(error.message, "error"));

/** Two groups of buttons. A host's world cannot be replaced. */
export function worldTools() {
  const replacing = [button("New world", newWorld, { picture: "hex" }), button("Load world", reporting(loadWorld), { picture: "folder" })];
  on("about", ({ about }) => replacing.forEach((each) => { each.hidden = about.is_hosted; }));
  return [
    [replacing, button("Add critters", reporting(addCritters), { picture: "plus" })],
    [
      iconButton("save", "Save the world", () => askWhereToSave("Save the world", savedName(), "save_world")),
      iconButton("download", "Download the world", reporting(async () => download(savedName(), await ask("save_world")))),
    ],
  ];
}
