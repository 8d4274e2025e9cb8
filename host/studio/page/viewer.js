// A pane with a mesh, and marks over it.

import { inPageWords } from './advice.js';
import { whileBusy } from './api.js';
import { Camera, centroid, distance, dot, extent, mixed, Orbit, plus, pointOf } from './camera.js';
import { button, checkbox, element, shape } from './dom.js';
import { listen } from './gestures.js';
import { showAlert } from './messages.js';
import { Surface } from './surface.js';

/**
 * @typedef {object} Mark
 * @property {number[]} at
 * @property {string} color
 * @property {boolean} [chosen]
 * @property {number} [on] A vertex. The mark is left out while that faces away.
 * @property {string} [number] It is written on the mark, which is left out where it would cover an earlier one.
 * @property {string} [name] It is written beside the chosen mark.
 * @property {number} [radius]
 */

/** In pixels: how near a press has to be to a mark, and the room that one with a number takes. */
const REACH = 14;
const NUMBER_RADIUS = 9;
const NUMBER_ROOM = 34;

export class Viewer {
  /**
   * @param {string} caption
   * @param {import('./api.js').Mesh} mesh
   */
  constructor(caption, mesh, orbit = new Orbit()) {
    this.canvas = element('canvas');
    this.underlay = shape('svg', {});
    this.overlay = shape('svg', {});
    this.caption = element('div', { className: 'caption' }, caption);
    this.partList = element('div');
    this.parts = element('details', { className: 'parts' }, element('summary', {}, 'Parts'), this.partList);
    this.tools = element('div', { className: 'tools' }, button('Fit', () => this.fit()), button('Tip up', () => this.tip()), this.parts);
    this.element = element('div', { className: 'pane' }, this.underlay, this.canvas, this.overlay, this.caption, this.tools);
    this.surface = new Surface(this.canvas);
    this.camera = new Camera(orbit);
    orbit.watchers.push(() => this.redraw());
    this.mesh = mesh;
    /** @type {import('./camera.js').Points} What the camera is fitted to, and stands on the floor. */
    this.rest = mesh.positions;
    /** @type {import('./camera.js').Points} */
    this.positions = mesh.positions;
    /** @type {Set<string>} The parts that are not drawn. */
    this.hidden = new Set();
    /** @type {number | undefined} The level of the floor, if one is drawn. */
    this.floor = undefined;
    /** @type {Mark[]} */
    this.marks = [];
    /** @type {() => SVGElement[]} What else is drawn over the mesh. */
    this.decorate = () => [];
    /** @type {(place: number[]) => import('./gestures.js').Drag | undefined} A press that begins no drag turns the camera. */
    this.press = () => undefined;
    /** @type {(place: number[]) => void} For a press that began no drag, and did not move. */
    this.click = () => undefined;
    /** @type {Viewer | undefined} Another, whose marks have the same numbers. */
    this.peer = undefined;
    this.drawing = 0;
    /** The middle of the mesh as the surface has it, which keeps its floats small. */
    this.origin = [0, 0, 0];
    this.setMesh(mesh);
    this.frame(mesh.positions);
    listen(this);
    new ResizeObserver(() => {
      Object.assign(this.camera, { width: this.element.clientWidth, height: this.element.clientHeight });
      this.redraw();
    }).observe(this.element);
  }

  /** @param {import('./api.js').Mesh} mesh */
  setMesh(mesh) {
    this.mesh = mesh;
    this.surface.setMesh(mesh);
    if (mesh.upright) this.camera.stand(mesh.upright);
    whileBusy(this.surface.loadTextures(mesh).then(() => this.redraw()));
    mesh.unshown.forEach((note) => showAlert(inPageWords(note)));
    const names = this.partNames();
    this.parts.hidden = names.length < 2;
    this.partList.replaceChildren(...names.map((name) => checkbox(name || 'Unnamed', !this.hidden.has(name), (shown) => {
      this.hidden[shown ? 'delete' : 'add'](name);
      this.redraw();
    }).label));
    this.show(mesh.positions);
  }

  partNames() {
    return [...new Set(this.mesh.runs.map(({ part }) => part))];
  }

  shownRuns() {
    return this.mesh.runs.filter(({ part }) => !this.hidden.has(part));
  }

  /** @param {import('./camera.js').Points} rest */
  frame(rest) {
    this.rest = rest;
    this.fit();
    this.show(this.positions);
  }

  fit() {
    this.camera.fit(this.rest);
    // Joints with no flesh around them are fitted in whatever pose they start.
    if (this.mesh.positions.length === 0 && this.rest.length > 0) this.camera.zoom = 0.75;
    this.redraw();
  }

  /** For a file that lies on its back or its side. It turns only the view. */
  tip() {
    const [left, up, front] = this.camera.upright;
    this.camera.stand([left, front, up.map((value) => -value)]);
    this.fit();
  }

  /**
   * Keeps a pose in view as it travels, over a floor. With none, the rest pose is in view, and there is no floor.
   * @param {import('./camera.js').Points} [pose]
   */
  follow(pose) {
    const up = this.camera.upright[1];
    const way = pose ? plus(centroid(pose), this.camera.middle, -1) : [0, 0, 0];
    this.camera.travel = plus(way, up, -dot(way, up));
    this.floor = pose && extent(this.rest, up)[0];
  }

  /** @param {import('./camera.js').Points} positions */
  show(positions) {
    this.positions = positions;
    this.origin = positions.length > 0 ? centroid(positions) : this.origin;
    const scaled = new Float32Array(positions.length);
    for (let i = 0; i < scaled.length; ++i) scaled[i] = (positions[i] - this.origin[i % 3]) / this.camera.size;
    this.surface.setPositions(scaled);
    this.redraw();
  }

  redraw() {
    this.drawing = this.drawing || requestAnimationFrame(() => {
      const { camera, canvas, element: pane } = this;
      this.drawing = 0;
      if (pane.clientWidth === 0) return;
      [camera.width, camera.height] = [pane.clientWidth, pane.clientHeight];
      const [width, height] = [camera.width, camera.height].map((side) => Math.round(side * devicePixelRatio));
      if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
      const scale = [2 * camera.pixels / camera.width, 2 * camera.pixels / camera.height, -0.02];
      this.surface.draw(this.shownRuns(), camera.view, scale, plus(camera.seen(this.origin), [...camera.shift, 0]));
      this.underlay.replaceChildren(...this.floorLines());
      this.overlay.replaceChildren(...this.decorate(), ...this.shownMarks().flatMap(({ mark, place }) => drawn(mark, place)));
    });
  }

  /**
   * @param {number[][][]} lines Each is a list of points.
   * @param {string} look
   */
  path(lines, look) {
    const d = lines.map((line) => `M${line.map((point) => this.camera.project(point).slice(0, 2)).join('L')}`).join('');
    return shape('path', { d, class: look });
  }

  /** A grid that stays where it is, around wherever the character has got to. */
  floorLines() {
    const { camera: { upright, middle, travel, size }, floor } = this;
    if (floor === undefined) return [];
    const step = size / 8;
    const [x, , z] = upright.map((way) => Math.round(dot(way, plus(middle, travel)) / step));
    const at = (/** @type {number} */ i, /** @type {number} */ k) => mixed(upright, [(x + i) * step, floor, (z + k) * step]);
    return [this.path([...Array(13).keys()].flatMap((n) => [[at(n - 6, -6), at(n - 6, 6)], [at(-6, n - 6), at(6, n - 6)]]), 'floor')];
  }

  /** With their places on the screen, and the chosen ones last. Peers show the same numbers, unless one is much closer. */
  shownMarks() {
    const { peer, marks } = this;
    const isPaired = peer !== undefined && peer.marks.length === marks.length && 1.3 * peer.camera.zoom > this.camera.zoom;
    const viewers = peer && isPaired ? [this, peer] : [this];
    const places = viewers.map((viewer) => viewer.marks.map(({ at }) => viewer.camera.project(at)));
    const chosen = [...marks.keys()].filter((m) => marks[m].chosen);
    const shown = [...chosen];
    marks.forEach((mark, m) => {
      const covers = (/** @type {number} */ other) => places.some((own) => distance(own[m].slice(0, 2), own[other]) < NUMBER_ROOM);
      const isLeftOut = !mark.number ? this.facesAway(mark)
        : viewers.some((viewer) => viewer.facesAway(viewer.marks[m])) || shown.some(covers);
      if (!mark.chosen && !isLeftOut) shown.push(m);
    });
    return [...shown.slice(chosen.length), ...chosen].map((index) => ({ mark: marks[index], index, place: places[0][index] }));
  }

  /** @param {Mark} mark */
  facesAway({ on }) {
    const normal = on === undefined ? [0, 0, 0] : pointOf(this.surface.normals, on);
    return dot(normal, this.camera.view[2]) < -0.2 * Math.hypot(...normal);
  }

  /**
   * The index of the nearest mark that shows within reach, or -1.
   * @param {number[]} at
   */
  markAt(at) {
    const near = this.shownMarks().map(({ index, place }) => ({ index, off: distance(at, place) }));
    return near.reduce((best, each) => (each.off < best.off ? each : best), { index: -1, off: REACH }).index;
  }

  /**
   * The nearest vertex of the triangle that shows at a place, or -1.
   * @param {number[]} place
   */
  vertexAt(place) {
    const { triangles } = this.mesh;
    const eye = this.camera.unproject([...place, 0]);
    const [x, y, z] = this.camera.view.map(([a, b, c]) => {
      const p = this.positions;
      const own = a * eye[0] + b * eye[1] + c * eye[2];
      return new Float64Array(p.length / 3).map((_, v) => a * p[3 * v] + b * p[3 * v + 1] + c * p[3 * v + 2] - own);
    });
    let [found, front] = [-1, -Infinity];
    for (const { first, end } of this.shownRuns()) {
      for (let t = 3 * first; t < 3 * end; t += 3) {
        const a = triangles[t], b = triangles[t + 1], c = triangles[t + 2];
        const u = x[b] * y[c] - x[c] * y[b], v = x[c] * y[a] - x[a] * y[c], w = x[a] * y[b] - x[b] * y[a];
        if (Math.min(u, v, w) < 0 && Math.max(u, v, w) > 0) continue;
        const depth = (u * z[a] + v * z[b] + w * z[c]) / (u + v + w);
        if (depth > front) [found, front] = [[a, b, c][[u, v, w].map(Math.abs).indexOf(Math.max(...[u, v, w].map(Math.abs)))], depth];
      }
    }
    return found;
  }

  /**
   * The same for a place that may be just off the mesh, as the corner of an eye's opening is.
   * @param {number[]} place
   */
  vertexNear(place) {
    const around = [3, 7].flatMap((pixels) => [[pixels, 0], [-pixels, 0], [0, pixels], [0, -pixels]]);
    return around.reduce((found, offset) => (found >= 0 ? found : this.vertexAt(plus(place, offset))), this.vertexAt(place));
  }

  /**
   * A function that carries a point with the pointer, in the plane of the screen.
   * @param {number[]} point
   * @param {number[]} start
   */
  carrier(point, start) {
    const [x, y, depth] = this.camera.project(point);
    return (/** @type {number[]} */ place) => this.camera.unproject([x + place[0] - start[0], y + place[1] - start[1], depth]);
  }

  /** @param {number} vertex */
  vertex(vertex) {
    return pointOf(this.positions, vertex);
  }
}

/**
 * @param {Mark} mark
 * @param {number[]} place
 */
function drawn({ color, chosen, number, name, radius }, [x, y, depth]) {
  const r = radius || (number ? NUMBER_RADIUS : Math.max(3, Math.min(5.5 + 5 * depth, 8)));
  const look = chosen ? 'mark chosen' : 'mark';
  const circle = shape('circle', { cx: x, cy: y, r, fill: color, class: look, 'aria-label': name || number || '' });
  return [circle, ...(number ? [shape('text', { x, y, class: 'number' }, number)] : []),
    ...(name && chosen ? [shape('text', { x: x + r + 5, y, class: 'name' }, name)] : [])];
}
