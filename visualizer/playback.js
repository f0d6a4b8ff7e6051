// A recording, played in the page. While it plays, it stands in for the parts of the state that the server sends.
import { standIn, state, update } from "./store.js";

let [playing, count] = [null, 0];

/** The parts that show a diagram with no tick. */
function still(label, visits) {
  return {
    mind: { key: `recording ${++count}`, label, is_alive: true, scene: `recording ${count}`, files: [] },
    visits, tick: null, timeline: null, values: null, stop: null, breakpoints: [],
    clock: { running: false, speed: 5, steps: 0 },
  };
}

export function stopPlaying() {
  clearTimeout(playing);
  standIn(null);
}

export function showStill(label, diagram, visits) {
  clearTimeout(playing);
  standIn(still(label, visits), { diagram: () => diagram, run() {}, step() {}, set_speed() {} });
}

/** `marks` maps ticks' indexes to what went wrong on them. */
export function play(recording, { first = recording.ticks.length - 1, marks = {} } = {}) {
  const last = recording.ticks.length - 1;
  const partsAt = (wanted, { running = false, speed = state.clock?.speed ?? 5 } = {}) => {
    const number = Math.min(Math.max(wanted, 0), last);
    const tick = { ...recording.ticks[number], number };
    return { tick, values: tick.values, clock: { running: running && number < last, speed, steps: tick.step } };
  };
  function show(wanted, clock) {
    const parts = partsAt(wanted, clock);
    update(parts);
    clearTimeout(playing);
    if (parts.clock.running) playing = setTimeout(() => show(parts.tick.number + 1, parts.clock), parts.clock.speed ? 1000 / parts.clock.speed : 0);
  }
  const timeline = { first: 0, last, marks, strip: recording.ticks.map(({ doing, skipped }) => (skipped ? null : doing)) };
  clearTimeout(playing);
  standIn({ ...still(recording.agent, recording.visits), timeline, ...partsAt(first, { speed: 5 }) }, {
    diagram: () => recording.diagram,
    run: () => show(state.tick.number % last || 0, { running: true }),
    pause: () => show(state.tick.number),
    step: () => show(state.tick.number + 1),
    seek: ({ tick }) => show(tick ?? last),
    set_speed: ({ speed }) => show(state.tick.number, { ...state.clock, speed }),
  });
}
