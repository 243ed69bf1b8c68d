// The map's state and its events. An index counts the scene's points; a row counts the gallery's photos.

const BATCH = 24; // photos in one request
const KEPT_PHOTOS = 1500;
const MARGIN = 34;

// What outlasts a change of colour, run, tab or page. It is forgotten with the gallery.
function memoryOf(gallery, count) {
  if (globalThis.photoMapMemory?.gallery !== gallery) {
    const [selected, layers] = [new Uint8Array(Math.floor(count / 8) + 1), { photos: true, names: true }];
    globalThis.photoMapMemory = { gallery, selected, layers, page: 0, clicked: null, tool: "lasso", photos: new Map() };
  }
  return globalThis.photoMapMemory;
}

function unpacked(text, Type) {
  const characters = atob(text), bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return new Type(bytes.buffer);
}

function boundsOf(points) {
  let [left, bottom, right, top] = [Infinity, Infinity, -Infinity, -Infinity];
  for (let i = 0; i < points.length; i += 2) {
    left = Math.min(left, points[i]);
    right = Math.max(right, points[i]);
    bottom = Math.min(bottom, points[i + 1]);
    top = Math.max(top, points[i + 1]);
  }
  return points.length ? [left, bottom, right, top] : [0, 0, 0, 0];
}

class PhotoMap {
  constructor(root) {
    this.root = root;
    for (const name of ["stage", "base", "over", "tip", "legend"]) this[name] = root.querySelector(`.${name}`);
    Object.assign(this, { panel: new Panel(root.querySelector(".panel"), this), dots: element("canvas") });
    Object.assign(this, { tiles: [], names: [], selection: [], hovered: null, ringed: null, drag: null, exporting: null });
    this.listen();
    this.resizes = new ResizeObserver(() => this.redraw());
    this.resizes.observe(this.stage);
  }

  end() {
    this.resizes.disconnect();
    clearTimeout(this.timer);
    this.scene = this.root.map = null;
  }

  update({ data, setStateValue, setTriggerValue }) {
    const memory = (this.memory = memoryOf(data.gallery, data.count)), moved = String(data.beside.hits);
    this.send = (request) => setStateValue("request", request);
    this.open = (row) => setTriggerValue("open", row);
    if (memory.weights !== data.weights) memory.photos.clear(); // they carry the run's match scores
    memory.weights = data.weights;
    if (data.csv && this.exporting) this.save(data.csv);
    data.photos.forEach((photo) => this.keep(photo));
    const style = getComputedStyle(this.root), read = (name) => style.getPropertyValue(`--st-${name}`);
    this.theme = { text: read("text-color"), surface: read("secondary-background-color"), accent: read("primary-color") };
    this.font = `600 12px ${style.fontFamily}`;
    const stale = this.key !== data.key || moved !== String(this.beside?.hits);
    this.beside = data.beside;
    if (this.key !== data.key && !data.scene) return this.send({ scene: "" });
    if (this.key !== data.key) this.load(data.key, data.scene);
    stale ? this.redraw() : this.repaint();
    this.showPanel();
  }

  load(key, scene) {
    const points = unpacked(scene.points, Float32Array), rows = unpacked(scene.rows, Uint32Array);
    const captions = scene.captions && unpacked(scene.captions, Float32Array);
    this.key = key;
    this.scene = { ...scene, points, rows, captions, codes: unpacked(scene.codes, Uint8Array) };
    this.scene.bounds ??= boundsOf(points);
    if (this.memory.layout !== scene.layout) Object.assign(this.memory, { layout: scene.layout, zoom: 1, shift: [0, 0] });
    Object.assign(this, { tiles: [], hovered: null, points: null });
    this.readSelection();
    this.showLegend();
    this.showTools();
  }

  keep(photo) {
    const { photos } = this.memory;
    if (photos.has(photo.row)) return;
    if (photo.url) photo.image = element("img", { src: photo.url, onload: () => this.repaint() });
    photos.set(photo.row, photo);
    if (photos.size > KEPT_PHOTOS) photos.delete(photos.keys().next().value);
  }

  photo(row) {
    return this.memory.photos.get(row);
  }

  // Ask for what is missing, the side and the hovered point first. The answer comes to `update`, which asks again.
  ask(delay = 0) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      if (!this.scene) return;
      const missing = (rows) => [...new Set(rows)].filter((row) => row !== undefined && !this.photo(row));
      const urgent = missing([...this.panel.rows, this.scene.rows[this.hovered]]);
      const photos = urgent.length ? urgent : missing(this.tiles.map((tile) => this.scene.rows[tile.index]));
      const request = { scene: this.key, photos: photos.slice(0, BATCH), export: this.exporting };
      const said = JSON.stringify(request);
      if (said !== this.said) this.send(request);
      this.said = said;
    }, delay);
  }

  // Selecting

  isSelected(row) {
    return (this.memory.selected[row >> 3] >> (row & 7)) & 1;
  }

  readSelection() {
    this.selection = Array.from(this.scene.rows.filter((row) => this.isSelected(row)));
  }

  export() {
    this.exporting = btoa(Array.from(this.memory.selected, (byte) => String.fromCharCode(byte)).join(""));
    this.showPanel();
  }

  save(csv) {
    const href = URL.createObjectURL(new Blob([csv], { type: "text/csv" }));
    element("a", { href, download: "map.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
    this.exporting = null;
  }

  select(indices) {
    const selected = this.memory.selected.fill(0), { rows } = this.scene;
    for (const index of indices) selected[rows[index] >> 3] |= 1 << (rows[index] & 7);
    Object.assign(this.memory, { page: 0, clicked: null });
    this.readSelection();
    this.dotsAreStale = true;
    this.repaint();
    this.showPanel();
  }

  click(row) {
    this.memory.clicked = row;
    this.ring(null);
    this.showPanel();
  }

  turnPage(by) {
    this.memory.page += by;
    this.showPanel();
  }

  ring(row) {
    this.ringed = row;
    this.paintOver();
  }

  // Drawing

  project(points) {
    const [left, bottom, right, top] = this.scene.bounds, { zoom, shift } = this.memory;
    let across = (this.width - 2 * MARGIN) / (right - left || 1), up = (this.height - 2 * MARGIN - 14) / (top - bottom || 1);
    if (this.scene.captions) across = up = Math.min(across, up); // its distances are true ones; UMAP's are not
    const projected = new Float32Array(points.length);
    for (let i = 0; i < points.length; i += 2) {
      projected[i] = this.width / 2 + shift[0] + zoom * across * (points[i] - (left + right) / 2);
      projected[i + 1] = this.height / 2 + 7 * zoom + shift[1] - zoom * up * (points[i + 1] - (bottom + top) / 2);
    }
    return projected;
  }

  arrange() {
    const { scene, memory, beside } = this, [width, height] = [this.stage.clientWidth, this.stage.clientHeight];
    Object.assign(this, { width, height, dotsAreStale: true });
    this.points = this.project(scene.points);
    this.captions = scene.captions && this.project(scene.captions);
    this.star = beside.star && this.project(beside.star);
    this.neighbours = (beside.hits ?? []).map(([row]) => scene.rows.indexOf(row)).filter((index) => index >= 0);

    // Names stand clear of the points, and thumbnails then clear of the names.
    const [forNames, forTiles] = [new Taken(width, height), new Taken(width, height)];
    for (const points of [this.points, this.captions]) if (points) forNames.takePoints(points);
    if (this.star) for (const taken of [forNames, forTiles]) taken.take(around(...this.star, 16));
    const context = Object.assign(this.base.getContext("2d"), { font: this.font });
    const anchors = scene.names.map(([name, ...at]) => [name, ...this.project(at)]);
    const shown = anchors.filter(([, x, y]) => memory.layers.names && holds({ x: 0, y: 0, w: width, h: height }, x, y));
    this.names = placeNames(context, shown, forNames, scene.rows.length > FEW ? 320 : 130);
    const gap = scene.rows.length > FEW || scene.captions ? 18 : 1; // so that a dense map's points still show
    for (const name of this.names) forTiles.take(grown(name, 1 - gap));
    const side = Math.min(72, (scene.rows.length < 40 ? 56 : 36) * Math.max(1, memory.zoom) ** 0.4);
    this.tiles = memory.layers.photos ? placeTiles(this.points, this.neighbours, side, gap, forTiles, width, height) : [];
    this.ask(this.said ? 120 : 0);
  }

  redraw() {
    this.arranged = false;
    this.repaint();
  }

  repaint() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      if (!this.scene || !this.stage.clientWidth) return;
      if (!this.arranged) this.arrange();
      this.arranged = true;
      this.paint();
      this.paintOver();
    });
  }

  paint() {
    const { scene, width, height, points } = this;
    const isFaded = (index) => this.selection.length > 0 && !this.isSelected(scene.rows[index]);
    if (this.dotsAreStale) paintPoints(this.dots, width, height, points, this.captions, scene, isFaded);
    this.dotsAreStale = false;
    const context = Object.assign(sized(this.base, width, height), { font: this.font, imageSmoothingQuality: "medium" });
    context.drawImage(this.dots, 0, 0, width, height);
    paintNames(context, this.names, this.theme);
    let waiting = 0;
    for (const tile of this.tiles) {
      const photo = this.photo(scene.rows[tile.index]);
      context.globalAlpha = isFaded(tile.index) ? 0.25 : 1;
      if (photo?.image?.naturalWidth) paintTile(context, tile, photo.image, scene.colours[scene.codes[tile.index]]);
      else if (!photo?.problem) waiting++;
    }
    Object.assign(context, { globalAlpha: 1, strokeStyle: "#eab308", lineWidth: 1.5 });
    if (this.star) {
      for (const index of this.neighbours) line(context, this.star, pointAt(points, index));
      paintStar(context, ...this.star);
    }
    this.root.dataset.state = waiting ? "points" : "photos";
  }

  // What follows the pointer: the lasso, and a ring around a photo's point.
  paintOver() {
    if (!this.points) return;
    const context = sized(this.over, this.width, this.height), { rows } = this.scene;
    Object.assign(context, { strokeStyle: this.theme.text, fillStyle: this.theme.accent, lineWidth: 2 });
    for (const index of [this.hovered, rows.indexOf(this.ringed ?? this.memory.clicked)]) {
      if (index === null || index < 0) continue;
      const tile = this.tiles.find((one) => one.index === index), at = pointAt(this.points, index);
      const box = tile ? grown(tile, 2) : around(...at, 14);
      context.beginPath();
      context.roundRect(box.x, box.y, box.w, box.h, 7);
      context.stroke();
      if (this.captions) line(context, at, pointAt(this.captions, index));
    }
    if (this.drag?.lasso) {
      context.beginPath();
      for (const corner of this.drag.path) context.lineTo(...corner);
      context.strokeStyle = this.theme.accent;
      context.stroke();
      context.globalAlpha = 0.12;
      context.fill("evenodd");
      context.globalAlpha = 1;
    }
  }

  showPanel() {
    this.panel.render();
    this.showTip();
    this.ask();
  }

  showTip() {
    this.tip.hidden = this.hovered === null;
    if (this.tip.hidden) return;
    const photo = this.photo(this.scene.rows[this.hovered]), [x, y] = this.pointer;
    this.tip.replaceChildren(...photoParts(photo), credit(photo));
    this.tip.style.left = `${x + 230 > this.width ? x - 222 : x + 22}px`;
    this.tip.style.top = `${Math.max(4, Math.min(y - 60, this.height - this.tip.offsetHeight))}px`;
  }

  showLegend() {
    const { legend, colours, codes, ends } = this.scene, present = new Set(codes);
    const entry = (name, code) => {
      const made = button(name, () => this.select(Array.from(codes.keys()).filter((index) => codes[index] === code)));
      made.prepend(element("i", { style: `background: ${colours[code]}` }));
      made.title = `Select: ${name}`;
      return present.has(code) ? [made] : [];
    };
    const scale = element("span", { className: "scale", style: `background: linear-gradient(90deg, ${colours.slice(0, -1)})` });
    const parts = ends ? [ends[0], scale, ends[1], ...entry("no value", colours.length - 1)] : legend.flatMap(entry);
    this.legend.replaceChildren(...parts);
  }

  showTools() {
    for (const one of this.root.querySelectorAll("[data-tool], [data-layer]"))
      one.ariaPressed = String(one.dataset.tool === this.memory.tool || Boolean(this.memory.layers[one.dataset.layer]));
  }

  // The pointer

  indexAt(x, y) {
    const tile = this.tiles.find((one) => holds(one, x, y));
    return tile?.index ?? nearest(this.points, x, y, 10) ?? (this.captions ? nearest(this.captions, x, y, 10) : null);
  }

  zoomBy(factor, [x, y]) {
    const { memory } = this, zoom = Math.min(500, Math.max(0.7, memory.zoom * factor)), ratio = zoom / memory.zoom;
    const from = [x - this.width / 2, y - this.height / 2];
    Object.assign(memory, { zoom, shift: memory.shift.map((shift, axis) => from[axis] - ratio * (from[axis] - shift)) });
    this.hover(null);
    this.redraw();
  }

  hover(index) {
    this.hovered = index;
    this.over.style.cursor = index !== null ? "pointer" : this.memory.tool === "pan" ? "grab" : "crosshair";
    this.showTip();
    this.paintOver();
    this.ask(60);
  }

  listen() {
    const on = (type, act) => {
      const handle = (event) => this.points && act((this.pointer = [event.offsetX, event.offsetY]), event);
      this.over.addEventListener(type, handle, { passive: false });
    };
    on("pointerdown", (at, event) => {
      if (event.button === 2) return;
      this.over.setPointerCapture(event.pointerId);
      this.drag = { path: [at], lasso: this.memory.tool === "lasso" && !event.shiftKey && event.button === 0 };
      this.hover(null);
    });
    on("pointermove", (at) => {
      if (!this.drag) return this.hover(this.indexAt(...at));
      const last = this.drag.path.at(-1);
      if (Math.hypot(at[0] - last[0], at[1] - last[1]) < 4) return;
      this.drag.path.push(at);
      if (this.drag.lasso) return this.paintOver();
      this.memory.shift = this.memory.shift.map((shift, axis) => shift + at[axis] - last[axis]);
      this.redraw();
    });
    on("pointerup", (at) => {
      const { path = [], lasso } = this.drag ?? {};
      this.drag = null;
      if (path.length > 2 && lasso) this.select([this.points, this.captions].flatMap((some) => (some ? inside(path, some) : [])));
      else if (path.length && path.length <= 2) this.click(this.scene.rows[this.indexAt(...at)] ?? null);
    });
    on("pointercancel", () => (this.drag = null));
    on("pointerleave", () => this.hover(null));
    on("wheel", (at, event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), at);
    });
    this.root.querySelector(".tools").onclick = ({ target: { dataset: { tool, layer, zoom } } }) => {
      if (!this.points) return;
      if (tool) this.memory.tool = tool;
      if (layer) this.memory.layers[layer] = !this.memory.layers[layer];
      if (zoom === "0") Object.assign(this.memory, { zoom: 1, shift: [0, 0] });
      else if (zoom) this.zoomBy(Number(zoom), [this.width / 2, this.height / 2]);
      this.showTools();
      this.redraw();
    };
  }
}

export default function (component) {
  const root = component.parentElement.querySelector(".photo-map");
  (root.map ??= new PhotoMap(root)).update(component);
  return () => root.map?.end();
}
