// Paints a Critter World. A hex has a radius of 1, and the one at (x, y) is 1.5 x across and 0.866 y up.
// `packed_map` in bt_critters/critters/statistics.py says what the bits of a hex's number mean.
import { seriesColour } from "./dom.js";

export const [ROCK, FOOD, CRITTER] = [1, 2, 3];
const RISE = Math.sqrt(3) / 2;
// With fewer pixels to a radius, a hex is one dot of colour; with more, food shows its amount.
const [LEAST_FOR_SHAPES, LEAST_FOR_NUMBERS] = [4, 13];
// A world with no more hexes than this is quick to paint, so it keeps its shapes at half that size.
const FEW_HEXES = 5000;
const SIXTHS = [0, 1, 2, 3, 4, 5].map((turn) => [Math.cos((turn * Math.PI) / 3), Math.sin((turn * Math.PI) / 3)]);
const ARROW = [[0, -1], [0.8, 0.75], [0, 0.35], [-0.8, 0.75]];
const ARROWS = SIXTHS.map(([cos, sin]) => ARROW.map(([x, y]) => [x * cos - y * sin, x * sin + y * cos]));
const PALETTES = {
  light: { ground: "#f1f3ec", line: "#dfe3d8", rock: "#8b93a1", ink: "#1b2433", food: ["#cfe8c2", "#a9d898", "#7cc26d", "#55a84f"] },
  dark: { ground: "#1b212b", line: "#272f3c", rock: "#5d6879", ink: "#f2f5fa", food: ["#203a2c", "#265233", "#2d6d3c", "#378a47"] },
};

export const unpacked = (hex) => ({ kind: hex & 3, amount: hex >> 2, direction: (hex >> 2) & 7, size: (hex >> 5) & 63, species: hex >> 11 });
export const extentOf = ({ width, height }) => [1.5 * width + 0.5, RISE * (height + 1)];
export const centreOf = (world, x, y) => [1 + 1.5 * x, RISE * (world.height - y)];
export const hexAt = (world, hexes, x, y) => hexes[y * ((world.width + 1) >> 1) + (x >> 1)];
const foodLevel = (amount) => (amount < 30 ? 0 : amount < 100 ? 1 : amount < 400 ? 2 : 3);

/** The position of the hex that holds a point, or null. */
export function positionAt(world, [across, down]) {
  const column = Math.floor((across - 1) / 1.5);
  const [x, y] = [column, column + 1]
    .map((each) => [each, 2 * Math.round((world.height - down / RISE - each) / 2) + each])
    .map((each) => [...each, Math.hypot(centreOf(world, ...each)[0] - across, centreOf(world, ...each)[1] - down)])
    .sort((a, b) => a[2] - b[2])[0];
  return x >= 0 && x < world.width && y >= 0 && y < world.height ? [x, y] : null;
}

function outline(path, corners, x, y, radius) {
  path.moveTo(x + corners[0][0] * radius, y + corners[0][1] * radius);
  for (let at = 1; at < corners.length; at++) path.lineTo(x + corners[at][0] * radius, y + corners[at][1] * radius);
  // `closePath` takes time in step with the whole path, and a fill closes each outline anyway.
  path.lineTo(x + corners[0][0] * radius, y + corners[0][1] * radius);
}

const asPixel = (colour) => 0xff000000 | parseInt(colour.slice(5, 7) + colour.slice(3, 5) + colour.slice(1, 3), 16);

export class MapPainter {
  #dots = new OffscreenCanvas(1, 1);
  #image = null;
  #ground = new OffscreenCanvas(1, 1);
  #groundKey = "";

  constructor(canvas) {
    this.pen = canvas.getContext("2d");
  }

  /** `rings` are hexes to outline, each as [x, y, opacity]. */
  paint(world, hexes, camera, theme, rings) {
    const { pen } = this;
    const [width, height] = [pen.canvas.clientWidth, pen.canvas.clientHeight];
    const pixels = [width, height].map((side) => Math.round(side * devicePixelRatio));
    if (pen.canvas.width !== pixels[0] || pen.canvas.height !== pixels[1]) [pen.canvas.width, pen.canvas.height] = pixels;
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, width, height);
    const scene = { world, hexes, camera, palette: PALETTES[theme], width, height };
    if (camera.scale < LEAST_FOR_SHAPES / (hexes.length <= FEW_HEXES ? 2 : 1)) this.#paintDots(scene);
    else this.#paintShapes(scene);
    for (const [x, y, opacity] of rings) {
      const [across, down] = centreOf(world, x, y);
      const ring = new Path2D();
      outline(ring, SIXTHS, camera.x + across * camera.scale, camera.y + down * camera.scale, Math.max(camera.scale * 1.3, 8));
      Object.assign(pen, { strokeStyle: scene.palette.ink, lineWidth: 2, lineCap: "round", globalAlpha: opacity });
      pen.stroke(ring);
    }
    pen.globalAlpha = 1;
  }

  #paintDots({ world, hexes, camera, palette }) {
    const { width, height } = world;
    if (this.#image?.width !== width || this.#image.height !== height + 1) {
      this.#image = new ImageData(width, height + 1);
      Object.assign(this.#dots, { width, height: height + 1 });
    }
    const pixels = new Uint32Array(this.#image.data.buffer);
    const [ground, rock, food] = [asPixel(palette.ground), asPixel(palette.rock), palette.food.map(asPixel)];
    const species = world.species.map((_, number) => asPixel(seriesColour(number)));
    for (let y = 0; y < height; y++) {
      for (let x = y & 1; x < width; x += 2) {
        const hex = hexAt(world, hexes, x, y);
        const [kind, at] = [hex & 3, (height - 1 - y) * width + x];
        pixels[at] = pixels[at + width] = kind === CRITTER ? species[hex >> 11] : kind === FOOD ? food[foodLevel(hex >> 2)] : kind ? rock : ground;
      }
    }
    this.#dots.getContext("2d").putImageData(this.#image, 0, 0);
    this.pen.imageSmoothingEnabled = camera.scale * devicePixelRatio < 1;
    this.pen.drawImage(this.#dots, camera.x + camera.scale / 4, camera.y, 1.5 * width * camera.scale, RISE * (height + 1) * camera.scale);
  }

  #paintShapes(scene) {
    const { pen } = this;
    const { hexes, world, palette, camera: { scale } } = scene;
    pen.drawImage(this.#emptyGround(scene), 0, 0, scene.width, scene.height);
    const amounts = [];
    // One small fill each is quicker than one path of thousands of shapes.
    const shape = (colour, corners, x, y, radius) => {
      pen.beginPath();
      outline(pen, corners, x, y, radius);
      pen.fillStyle = colour;
      pen.fill();
    };
    eachInSight(scene, (x, y, across, down) => {
      const hex = hexAt(world, hexes, x, y);
      if (hex === 0) return;
      const { kind, amount, direction, size, species } = unpacked(hex);
      if (kind === CRITTER) shape(seriesColour(species), ARROWS[direction], across, down, scale * Math.min(0.58 + 0.11 * Math.log2(size), 1.05));
      else shape(kind === ROCK ? palette.rock : palette.food[foodLevel(amount)], SIXTHS, across, down, scale - 0.5);
      if (kind === FOOD && scale >= LEAST_FOR_NUMBERS) amounts.push([amount < 1e4 ? amount : `${Math.round(amount / 1e3)}k`, across, down]);
    });
    Object.assign(pen, { fillStyle: palette.ink, font: `${Math.min(scale * 0.68, 15)}px system-ui, sans-serif`, textAlign: "center", textBaseline: "middle" });
    for (const amount of amounts) pen.fillText(...amount);
  }

  /** The grid changes only with the camera, so it is painted once. */
  #emptyGround(scene) {
    const { camera, world, palette } = scene;
    const { width, height } = this.pen.canvas;
    const key = [camera.x, camera.y, camera.scale, width, height, world.width, world.height, palette.ground].join();
    if (key !== this.#groundKey) {
      this.#groundKey = key;
      const pen = Object.assign(this.#ground, { width, height }).getContext("2d");
      pen.scale(devicePixelRatio, devicePixelRatio);
      Object.assign(pen, { fillStyle: palette.ground, strokeStyle: palette.line });
      eachInSight(scene, (x, y, across, down) => {
        pen.beginPath();
        outline(pen, SIXTHS, across, down, camera.scale);
        pen.fill();
        pen.stroke();
      });
    }
    return this.#ground;
  }
}

function eachInSight({ world, camera, width, height }, visit) {
  const { scale } = camera;
  const [left, right] = [-camera.x, width - camera.x].map((side) => Math.floor(side / scale / 1.5));
  const [top, bottom] = [-camera.y, height - camera.y].map((side) => Math.floor(world.height - side / scale / RISE));
  for (let x = Math.max(left - 1, 0); x <= Math.min(right, world.width - 1); x++) {
    const first = Math.max(bottom - 1, 0);
    for (let y = first + ((x + first) & 1); y <= Math.min(top + 1, world.height - 1); y += 2) {
      visit(x, y, camera.x + (1 + 1.5 * x) * scale, camera.y + RISE * (world.height - y) * scale);
    }
  }
}
