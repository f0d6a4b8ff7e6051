// The bar along the top: the views, the controls that run and pause, and the theme.
import { button, counted, fill, h, icon, iconButton, setText, spacer, svg } from "./dom.js";
import { act, coalesced, ask, on, state, update } from "./store.js";

// The slider's last notch, past the fastest steady speed.
const FLAT_OUT = 101;

function logo() {
  return svg("svg", { class: "logo", viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg("path", { d: "M6.5 2.5h11L23 12l-5.5 9.5h-11L1 12z" }),
    svg("path", { d: "m12 6 4.5 11L12 14.5 7.5 17z", fill: "#fff" }));
}

function themeButton() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const show = (theme) => {
    document.documentElement.dataset.theme = theme;
    update({ theme });
  };
  const follow = () => show(sessionStorage.getItem("theme") ?? (system.matches ? "dark" : "light"));
  system.addEventListener("change", follow);
  follow();
  return iconButton("theme", "Switch between light and dark", () => {
    sessionStorage.setItem("theme", state.theme === "dark" ? "light" : "dark");
    follow();
  });
}

function transport() {
  const toggle = () => act(state.clock.running ? "pause" : "run");
  const run = button("", toggle, { class: "primary", id: "run", title: "Shortcut: space" });
  const step = button("Step", () => act("step"), { picture: "step", title: "Shortcut: ." });
  const speed = h("input", { type: "range", min: 1, max: FLAT_OUT, "aria-label": "Speed" });
  const [reading, steps] = [h("span", { id: "speed" }), h("span", { id: "steps" })];
  let isDragged = false;
  speed.oninput = coalesced(() => ask("set_speed", { speed: +speed.value === FLAT_OUT ? null : +speed.value }));
  speed.onpointerdown = () => { isDragged = true; };
  addEventListener("pointerup", () => { isDragged = false; });
  addEventListener("keydown", (event) => {
    const target = /** @type {Element} */ (event.target);
    if (target.closest("input:not([type=range]), select, textarea, dialog, .code") || event.ctrlKey || event.metaKey) return;
    // On a button, Space presses that button.
    if (event.key === " " && !target.closest("button")) {
      event.preventDefault();
      toggle();
    }
    if (event.key === ".") act("step");
  });
  on("clock", ({ clock, about }) => {
    if (!clock) return;
    const label = clock.running ? "Pause" : "Run";
    if (run.textContent !== label) fill(run, icon(clock.running ? "pause" : "play"), label);
    if (!isDragged) speed.value = clock.speed ?? FLAT_OUT;
    setText(reading, clock.speed ? `${counted(clock.speed, "step")}/s` : about.is_hosted ? "host’s pace" : "flat out");
    setText(steps, clock.is_starting ? "Starting…" : `${about.kind === "agents" || about.kind === "flight" || state.view === "tests" ? "Tick" : "Step"} ${clock.steps.toLocaleString("en")}`);
  });
  return h("div", { id: "transport" }, steps, run, step, h("label", {}, speed, reading));
}

export function headerBar(navigation) {
  const name = h("strong");
  on("about", ({ about }) => {
    setText(name, about.name);
    document.title = `${about.name} · bt-critters`;
    document.body.dataset.kind = about.kind;
    document.body.classList.toggle("welcoming", about.kind === "nothing" && !about.file);
  });
  const hit = h("span", { id: "hit", class: "swatched", role: "status" });
  on("stop", ({ stop }) => setText(hit, (hit.title = stop && !stop.is_error ? `Paused: ${stop.reason}` : "")));
  return h("header", { id: "top" }, h("div", { id: "brand" }, logo(), name), navigation, spacer(), hit, transport(), themeButton());
}

/** Shows the error that stopped the simulation, or that the server is gone. */
export function statusBanner() {
  const banner = h("div", { id: "banner", role: "alert", hidden: true });
  on("stop connected", ({ stop, connected }) => {
    banner.hidden = connected && !stop?.is_error;
    if (!connected) fill(banner, h("strong", {}, "Not connected."), "Trying again. If the studio was restarted, open its new address.");
    else if (stop?.is_error) fill(banner, h("strong", {}, "Stopped by an error"), h("pre", {}, stop.reason));
  });
  return banner;
}
