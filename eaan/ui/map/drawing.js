// Where things go on the canvas, and how they are painted. Points are flat arrays: x, y, x, y, ... in CSS pixels.

const CELL = 4; // pixels, of the grid that says what is taken
const FEW = 4000; // up to this many points are drawn as circles, and more as pixels
const NUDGES = [[0, 0], [0.3, 0], [-0.3, 0], [0, 0.3], [0, -0.3]]; // a thumbnail may slide, and stays over its point
const LINE = 13; // pixels, of a name's line
const TOOLS = [290, 34]; // the size of the corner that the buttons cover

class Taken {
  constructor(width, height) {
    [this.columns, this.rows] = [Math.ceil(width / CELL), Math.ceil(height / CELL)];
    this.cells = new Uint8Array(this.columns * this.rows);
    this.take({ x: width - TOOLS[0], y: 0, w: TOOLS[0], h: TOOLS[1] });
  }

  span({ x, y, w, h }) {
    return [Math.floor(x / CELL), Math.floor(y / CELL), Math.floor((x + w) / CELL), Math.floor((y + h) / CELL)];
  }

  take(box) {
    const [left, top, right, bottom] = this.span(box);
    const [from, to] = [Math.max(0, left), Math.min(this.columns, right + 1)];
    for (let row = Math.max(0, top); from < to && row <= Math.min(this.rows - 1, bottom); row++)
      this.cells.fill(1, row * this.columns + from, row * this.columns + to);
  }

  has(x, y) {
    return this.cells[Math.floor(y / CELL) * this.columns + Math.floor(x / CELL)] === 1;
  }

  takePoints(points) {
    for (let i = 0; i < points.length; i += 2) {
      const column = Math.floor(points[i] / CELL);
      if (column >= 0 && column < this.columns) this.cells[Math.floor(points[i + 1] / CELL) * this.columns + column] = 1;
    }
  }

  isFree(box) {
    const [left, top, right, bottom] = this.span(box);
    if (left < 0 || top < 0 || right >= this.columns || bottom >= this.rows) return false;
    for (let row = top; row <= bottom; row++)
      for (let column = left; column <= right; column++) if (this.cells[row * this.columns + column]) return false;
    return true;
  }
}

const around = (x, y, w, h = w) => ({ x: x - w / 2, y: y - h / 2, w, h });
const grown = ({ x, y, w, h }, by) => ({ x: x - by, y: y - by, w: w + 2 * by, h: h + 2 * by });
const holds = (box, x, y) => x >= box.x && x <= box.x + box.w && y >= box.y && y <= box.y + box.h;

// Thumbnails that do not overlap. `first` get theirs before the rest, which are tried in a fixed, scattered order.
function placeTiles(points, first, side, gap, taken, width, height) {
  const count = points.length / 2, tiles = [], tried = new Uint8Array(taken.cells.length);
  const attempt = (index) => {
    const x = points[2 * index], y = points[2 * index + 1];
    if (x < 0 || y < 0 || x >= width || y >= height || taken.has(x, y)) return;
    if (tried[Math.floor(y / CELL) * taken.columns + Math.floor(x / CELL)]++) return;
    const boxes = NUDGES.map(([across, down]) => around(x + across * side, y + down * side, side));
    const box = boxes.find((one) => taken.isFree(grown(one, gap)));
    if (!box) return;
    taken.take(box);
    tiles.push({ ...box, index });
  };
  first.forEach(attempt);
  for (let step = 0; step < count; step++) attempt((step * 15485863) % count); // a prime, so each comes once
  return tiles;
}

// Each name goes to the nearest place that covers no point, thumbnail or other name. Without one it is left out.
function placeNames(context, names, taken, reach) {
  const placed = [];
  for (const [name, x, y] of names) {
    const lines = name.split(/ (?=and )/, 2).map((text) => (text.length > 24 ? `${text.slice(0, 23)}…` : text));
    const [w, h] = [Math.max(...lines.map((text) => context.measureText(text).width)) + 10, LINE * lines.length + 4];
    search: for (let distance = 0; distance < reach; distance += 4) {
      for (let turn = 0; turn < 32; turn++) {
        const angle = (turn * Math.PI) / 16 - Math.PI / 2;
        const box = around(x + (distance + w / 2) * Math.cos(angle), y + (distance + h / 2) * Math.sin(angle), w, h);
        if (!taken.isFree(grown(box, 3))) continue;
        taken.take(box);
        placed.push({ ...box, name, lines, anchor: [x, y] });
        break search;
      }
    }
  }
  return placed;
}

function inside(polygon, points) {
  const [xs, ys] = [0, 1].map((axis) => polygon.map((corner) => corner[axis]));
  const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
  const found = [];
  for (let index = 0; index < points.length / 2; index++) {
    const x = points[2 * index], y = points[2 * index + 1];
    if (x < left || x > right || y < top || y > bottom) continue;
    let within = false; // the even-odd rule
    for (let a = 0, b = xs.length - 1; a < xs.length; b = a++)
      if (ys[a] > y !== ys[b] > y && x < xs[a] + ((y - ys[a]) * (xs[b] - xs[a])) / (ys[b] - ys[a])) within = !within;
    if (within) found.push(index);
  }
  return found;
}

function nearest(points, x, y, reach) {
  let best = null, least = reach * reach;
  for (let i = 0; i < points.length; i += 2) {
    const squared = (points[i] - x) ** 2 + (points[i + 1] - y) ** 2;
    if (squared < least) [best, least] = [i / 2, squared];
  }
  return best;
}

function sized(canvas, width, height, scale = devicePixelRatio) {
  const [w, h] = [Math.round(width * scale), Math.round(height * scale)];
  if (canvas.width !== w || canvas.height !== h) [canvas.width, canvas.height] = [w, h];
  const context = canvas.getContext("2d");
  context.setTransform(scale, 0, 0, scale, 0, 0);
  context.clearRect(0, 0, width, height);
  return context;
}

function line(context, from, to) {
  context.beginPath();
  context.moveTo(...from);
  context.lineTo(...to);
  context.stroke();
}

const pointAt = (points, index) => [points[2 * index], points[2 * index + 1]];

// The layer of points. `isFaded(index)` says which lie outside the selection. Captions are diamonds.
function paintPoints(canvas, width, height, points, captions, scene, isFaded) {
  const count = points.length / 2, shown = [];
  for (let index = 0; index < count; index++) {
    const x = points[2 * index], y = points[2 * index + 1];
    if (captions || (x >= 0 && y >= 0 && x < width - 2 && y < height - 2)) shown.push(index);
  }
  if (shown.length > FEW) return paintPixels(sized(canvas, width, height, 1), points, shown, scene, isFaded);
  const context = sized(canvas, width, height), radius = shown.length > 600 ? 2.2 : 3.2;
  for (const index of shown) {
    const [x, y] = pointAt(points, index), strength = isFaded(index) ? 0.18 : 0.9;
    context.fillStyle = context.strokeStyle = scene.colours[scene.codes[index]];
    context.beginPath();
    if (captions) {
      const [u, v] = pointAt(captions, index), half = radius * 1.35;
      context.globalAlpha = strength * Math.min(0.5, 4 / Math.sqrt(count));
      line(context, [x, y], [u, v]);
      context.beginPath();
      for (const [across, down] of [[0, -1], [1, 0], [0, 1], [-1, 0]]) context.lineTo(u + across * half, v + down * half);
      context.moveTo(x, y);
    }
    context.globalAlpha = strength;
    context.arc(x, y, radius, 0, 2 * Math.PI);
    context.fill();
  }
}

function paintPixels(context, points, shown, scene, isFaded) {
  const { width, height } = context.canvas, image = context.createImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer), side = shown.length > 60000 ? 1 : 2;
  const shades = scene.colours.map((colour) => {
    context.fillStyle = colour; // which reads back as #rrggbb
    return parseInt(context.fillStyle.slice(1).match(/../g).reverse().join(""), 16);
  });
  for (const index of shown) {
    const at = Math.floor(points[2 * index + 1]) * width + Math.floor(points[2 * index]);
    const pixel = shades[scene.codes[index]] | ((isFaded(index) ? 50 : 230) << 24);
    pixels[at] = pixel;
    if (side > 1) pixels[at + 1] = pixels[at + width] = pixels[at + width + 1] = pixel;
  }
  context.putImageData(image, 0, 0);
}

// A photo's middle square, framed in its point's colour.
function paintTile(context, { x, y, w }, image, colour) {
  const side = Math.min(image.naturalWidth, image.naturalHeight);
  context.beginPath();
  context.roundRect(x, y, w, w, 6);
  context.save();
  context.clip();
  context.drawImage(image, (image.naturalWidth - side) / 2, (image.naturalHeight - side) / 2, side, side, x, y, w, w);
  context.restore();
  Object.assign(context, { strokeStyle: colour, lineWidth: 2 });
  context.stroke();
}

function paintNames(context, names, theme) {
  Object.assign(context, { strokeStyle: theme.text, lineWidth: 1, globalAlpha: 0.4 });
  for (const { x, y, w, h, anchor } of names)
    line(context, [Math.min(Math.max(anchor[0], x), x + w), Math.min(Math.max(anchor[1], y), y + h)], anchor);
  Object.assign(context, { globalAlpha: 1, textAlign: "center", textBaseline: "middle" });
  for (const { x, y, w, h, lines } of names) {
    context.fillStyle = theme.surface;
    context.beginPath();
    context.roundRect(x, y, w, h, 7);
    context.fill();
    context.fillStyle = theme.text;
    lines.forEach((text, place) => context.fillText(text, x + w / 2, y + 2.5 + LINE * (place + 0.5)));
  }
}

function paintStar(context, x, y) {
  context.beginPath();
  for (let corner = 0; corner < 10; corner++) {
    const radius = corner % 2 ? 5.5 : 13, angle = (corner * Math.PI) / 5;
    context.lineTo(x + radius * Math.sin(angle), y - radius * Math.cos(angle));
  }
  context.closePath();
  Object.assign(context, { fillStyle: "#fde047", strokeStyle: "#1e293b", lineWidth: 1.5 });
  context.fill();
  context.stroke();
}
