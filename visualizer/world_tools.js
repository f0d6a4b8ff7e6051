// The buttons that make, load, fill and save a world.
import { askWhereToSave, fileChooser, fileNameFrom, numberField, showDialog } from "./dialogs.js";
import { button, download, h, iconButton } from "./dom.js";
import { ask, on, state, toast, update } from "./store.js";

const warn = (warnings) => warnings && toast(warnings, "warning");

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
  const systems = Object.entries({ "": "As the file shows", even: "Even", skewed: "Skewed, as in older files" });
  const coordinates = h("label", { class: "field" }, h("span", {}, "Coordinates"), h("select", { name: "system" }, systems.map(([value, label]) => h("option", { value }, label))));
  showDialog("Load a world", [chooser.element, coordinates], {
    Load: async ({ system }) => warn(await ask("load_world", { ...(await chooser.chosen()), coordinates: system || null })),
  });
}

async function addCritters() {
  const chooser = await fileChooser("critter");
  const checked = async () => {
    const file = await chooser.chosen();
    warn(await ask("check_critter", file));
    return file;
  };
  showDialog("Add critters", [chooser.element, numberField("How many", "count", 20, 1, 1_000_000)], {
    async "Place by clicking"() {
      const file = await checked();
      update({ placing: { file, label: file.path.split(/[\\/]/).at(-1) } });
    },
    "Add at random": async ({ count }) => ask("add_critters", { ...(await checked()), count: +count }),
  });
}

const savedName = (step) => `${fileNameFrom(state.about.name)}-${step}.json`;

/** The world pauses first, so that the name has the step that is saved. */
async function saveWorld() {
  askWhereToSave("Save the world", savedName(await ask("rest")), "save_world");
}

async function downloadWorld() {
  download(savedName(await ask("rest")), await ask("save_world"));
}

const reporting = (work) => () => work().catch((error) => toast(error.message, "error"));

/** Two groups of buttons. A host's world cannot be replaced. */
export function worldTools() {
  const replacing = [button("New world", newWorld, { picture: "hex" }), button("Load world", reporting(loadWorld), { picture: "folder" })];
  on("about", ({ about }) => replacing.forEach((each) => { each.hidden = about.is_hosted; }));
  return [
    [replacing, button("Add critters", reporting(addCritters), { picture: "plus" })],
    [
      iconButton("save", "Save the world", reporting(saveWorld)),
      iconButton("download", "Download the world", reporting(downloadWorld)),
    ],
  ];
}
