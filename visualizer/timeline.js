// The recent ticks, each in the colour of what the agent was doing. Dragging along them goes back in time.
import { button, fill, h, iconButton, seriesColour, setText } from "./dom.js";
import { ask, coalesced, on, state } from "./store.js";

export function timelineBar(...extras) {
  const strip = h("canvas", { height: 1 });
  const slider = h("input", { type: "range", "aria-label": "Timeline" });
  const [position, doing] = [h("span", { id: "position" }), h("span", { id: "doing", class: "swatched" })];
  const marks = h("div", { class: "failures" });
  let wanted = null;
  const send = coalesced(() => ask("seek", { tick: wanted }));
  const seek = (tick) => {
    wanted = tick !== null && tick < state.timeline.last ? Math.max(tick, state.timeline.first) : null;
    send();
  };
  const back = iconButton("back", "Earlier tick", () => seek(state.tick.number - 1));
  const forward = iconButton("forward", "Later tick", () => seek(state.tick.number + 1));
  const latest = button("Latest", () => seek(null), { class: "quiet" });
  const bar = h("footer", { id: "timeline" }, back, forward, h("div", { class: "track" }, strip, marks, slider), latest,
    h("div", { class: "reading" }, position, doing), extras);
  let isDragged = false;
  slider.oninput = () => seek(+slider.value);
  slider.onpointerdown = () => { isDragged = true; };
  addEventListener("pointerup", () => { isDragged = false; });

  // Colours go to actions in the order that they are first seen, so that a few actions never share one.
  let colours = new Map();
  const colourOf = (place) => colours.get(place) ?? colours.set(place, seriesColour(colours.size)).get(place);
  let scene = null;

  on("timeline tick diagram", ({ timeline, tick, diagram, mind, about }) => {
    if (scene !== mind?.scene) [scene, colours] = [mind?.scene, new Map()];
    const isPast = Boolean(tick) && tick.number < timeline.last;
    bar.classList.toggle("past", isPast);
    slider.disabled = !tick;
    back.disabled = !tick || tick.number === timeline.first;
    forward.disabled = latest.disabled = !isPast;
    strip.width = timeline?.strip.length || 1;
    const pen = strip.getContext("2d");
    timeline?.strip.forEach((place, at) => {
      if (place === null) return;
      pen.fillStyle = colourOf(place);
      pen.fillRect(at, 0, 1, 1);
    });
    fill(marks, Object.keys(timeline?.marks ?? {}).map((number) => {
      const mark = h("i", {}, "✗");
      mark.style.left = `${timeline.last ? (100 * +number) / timeline.last : 50}%`;
      return mark;
    }));
    const hasGaps = timeline?.is_behind || timeline?.strip.includes(null);
    const ago = (isPast ? `${timeline.last - tick.number} back` : timeline?.is_behind ? "last traced" : "latest") + (hasGaps ? " · gaps" : "");
    position.title = slider.title = hasGaps ? "At this speed only some ticks are traced. Slow down or set a breakpoint to keep them all." : "";
    setText(position, tick ? `${about.kind === "critters" ? "Age" : "Time"} ${tick.time.toLocaleString("en")} · ${ago}` : "No ticks yet");
    setText(doing, (tick && (tick.label ?? diagram?.places[tick.doing]?.label)) || "");
    if (!tick) return;
    doing.style.setProperty("--hue", colourOf(tick.doing));
    Object.assign(slider, { min: timeline.first, max: timeline.last }, isDragged ? {} : { value: tick.number });
  });
  return bar;
}
