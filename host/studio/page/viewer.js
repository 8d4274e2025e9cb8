// A pane with a mesh, marks over it, and the gestures that move its camera.

import { Camera, distance, pointOf } from './camera.js';
import { element, shape } from './dom.js';
import { Surface } from './surface.js';

/**
 * @typedef {{move: (place: number[]) => void, end: () => void, cancel: () => void}} Drag
 * @typedef {{at: number[], color: string, chosen?: boolean, on?: number}} Mark One that is on a vertex can be hidden by the mesh.
 */

/** In pixels: how near a press has to be to a mark, and how far it may slip and still be a click. */
const REACH = 14;
export const SLIP = 4;

export class Viewer {
  /**
   * @param {string} caption
   * @param {import('./api.js').Mesh} mesh
   */
  constructor(caption, mesh, camera = new Camera(0.9, 0.25)) {
    this.canvas = element('canvas');
    this.overlay = shape('svg', {});
    this.element = element('div', { className: 'pane' }, this.canvas, this.overlay,
      element('div', { className: 'caption' }, caption));
    this.surface = new Surface(this.canvas);
    this.camera = camera;
    camera.fit(mesh.positions);
    /** @type {import('./camera.js').Points} */
    this.positions = mesh.positions;
    /** @type {Mark[]} */
    this.marks = [];
    /** @type {() => SVGElement[]} What else is drawn over the mesh. */
    this.decorate = () => [];
    /** @type {(place: number[]) => Drag | undefined} A press that begins no drag turns the camera. */
    this.press = () => undefined;
    this.drawing = 0;
    this.setMesh(mesh);
    this.listen();
    new ResizeObserver(() => this.redraw()).observe(this.element);
  }

  /** @param {import('./api.js').Mesh} mesh */
  setMesh(mesh) {
    this.surface.setTriangles(mesh.triangles);
    this.surface.setColors(mesh.colors);
    this.show(mesh.positions);
  }

  /**
   * @param {import('./camera.js').Points} positions
   * @param {Float32Array} [colors]
   */
  show(positions, colors) {
    const { centre, size } = this.camera;
    this.positions = positions;
    const scaled = new Float32Array(positions.length);
    for (let i = 0; i < scaled.length; ++i) scaled[i] = (positions[i] - centre[i % 3]) / size;
    this.surface.setPositions(scaled);
    if (colors) this.surface.setColors(colors);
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
      this.surface.draw(camera.view, scale, [...camera.shift, 0]);
      this.overlay.replaceChildren(...this.decorate(), ...this.marks.map((mark) => {
        const [cx, cy, depth] = camera.project(mark.at);
        const r = Math.max(3, Math.min(5.5 + 5 * depth, 8));
        const look = mark.chosen ? 'chosen' : this.isBehind(mark) ? 'behind' : '';
        return shape('circle', { cx, cy, r, fill: mark.color, class: `mark ${look}` });
      }));
    });
  }

  /** @param {Mark} mark */
  isBehind({ on }) {
    const normal = on === undefined ? [0, 0, 0] : pointOf(this.surface.normals, on);
    return normal.reduce((sum, n, k) => sum + n * this.camera.view[2][k], 0) < -0.2 * Math.hypot(...normal);
  }

  /**
   * The index of the nearest mark within reach, or -1.
   * @param {number[]} place
   */
  markAt(place) {
    const distances = this.marks.map((mark) => (this.isBehind(mark) ? Infinity : distance(place, this.camera.project(mark.at))));
    return distances.indexOf(distances.reduce((a, b) => Math.min(a, b), REACH));
  }

  /**
   * The nearest vertex of the triangle that shows at a place, or -1.
   * @param {number[]} place
   */
  vertexAt(place) {
    const { triangles } = this.surface;
    const eye = this.camera.unproject([...place, 0]);
    const [x, y, z] = this.camera.view.map(([a, b, c]) => {
      const p = this.positions;
      const own = a * eye[0] + b * eye[1] + c * eye[2];
      return new Float64Array(p.length / 3).map((_, v) => a * p[3 * v] + b * p[3 * v + 1] + c * p[3 * v + 2] - own);
    });
    let [found, front] = [-1, -Infinity];
    for (let t = 0; t < triangles.length; t += 3) {
      const a = triangles[t], b = triangles[t + 1], c = triangles[t + 2];
      const u = x[b] * y[c] - x[c] * y[b], v = x[c] * y[a] - x[a] * y[c], w = x[a] * y[b] - x[b] * y[a];
      if (Math.min(u, v, w) < 0 && Math.max(u, v, w) > 0) continue;
      const depth = (u * z[a] + v * z[b] + w * z[c]) / (u + v + w);
      if (depth > front) [found, front] = [[a, b, c][[u, v, w].map(Math.abs).indexOf(Math.max(...[u, v, w].map(Math.abs)))], depth];
    }
    return found;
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

  listen() {
    const { camera, element: pane } = this;
    /** @type {Map<number, number[]>} */
    const pointers = new Map();
    /** @type {Drag | undefined} */
    let drag;
    /** @param {MouseEvent} event */
    const placeOf = (event) => [event.clientX - pane.getBoundingClientRect().left, event.clientY - pane.getBoundingClientRect().top];
    /** @param {number} factor */
    const magnify = (factor) => {
      camera.zoom = Math.max(0.05, Math.min(camera.zoom * factor, 200));
      this.redraw();
    };
    pane.onpointerdown = (event) => {
      pane.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, placeOf(event));
      if (drag) drag.cancel();
      drag = pointers.size === 1 && event.button === 0 && !event.shiftKey ? this.press(placeOf(event)) : undefined;
    };
    pane.onpointermove = (event) => {
      const [before, now] = [pointers.get(event.pointerId), placeOf(event)];
      if (!before) return;
      const other = [...pointers.values()].find((place) => place !== before);
      pointers.set(event.pointerId, now);
      const [across, down] = [now[0] - before[0], now[1] - before[1]];
      if (drag) {
        drag.move(now);
      } else if (other || event.shiftKey || (event.buttons & 4) !== 0) {
        const pixels = camera.pixels * pointers.size;
        camera.shift = [camera.shift[0] + across / pixels, camera.shift[1] - down / pixels];
        if (other) magnify((distance(now, other) + 1) / (distance(before, other) + 1));
      } else {
        camera.turn(-0.008 * across, 0.008 * down);
      }
      this.redraw();
    };
    pane.onpointerup = pane.onpointercancel = (event) => {
      pointers.delete(event.pointerId);
      if (drag) drag[event.type === 'pointerup' ? 'end' : 'cancel']();
      drag = undefined;
      this.redraw();
    };
    pane.onwheel = (event) => {
      event.preventDefault();
      magnify(Math.exp(-0.0015 * event.deltaY));
    };
    pane.oncontextmenu = (event) => event.preventDefault();
  }
}
