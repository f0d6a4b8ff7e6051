// The agent's program as text, with the line of what it is doing lit.
import { fill, h } from "./dom.js";
import { on } from "./store.js";

const MOST_PROGRAM_LINES = 3000;

export function programListing() {
  const listing = h("ol", { class: "listing" });
  let [text, lit] = [null, null];
  on("diagram tick view", ({ diagram, tick, mind }) => {
    if (!["world", "replay"].includes(document.body.dataset.view)) return;
    if (text !== (text = diagram?.program ?? "")) {
      fill(listing, text.trimEnd().split("\n", MOST_PROGRAM_LINES).map((line) => h("li", {}, line)));
    }
    // An action in an included file is shown by the line here that leads to it.
    let at = tick && diagram && (tick.doing || diagram.places.length === 1) ? tick.doing : -1;
    const places = diagram?.places ?? [];
    while (places[at]?.file && places[at].file !== mind?.files[0]) at = places[at].parent ?? -1;
    const line = listing.children[places[at]?.line - 1];
    if (line === lit) return;
    lit?.classList.remove("lit");
    (lit = line)?.classList.add("lit");
    const top = line?.offsetTop - listing.scrollTop;
    if (top < 0 || top + line?.offsetHeight > listing.clientHeight) listing.scrollTop = line.offsetTop - listing.clientHeight / 2;
  });
  return listing;
}
