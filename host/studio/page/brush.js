// Painting weights onto vertices, and showing them.

import { pointOf } from './camera.js';
import { shape } from './dom.js';

/**
 * Each vertex goes this share of the way to the value.
 * @typedef {{value: number, vertices: number[], shares: number[]}} Stroke
 */

/**
 * Weights that were typed in a file.
 * @typedef {{vertices: number[], values: number[]}} Typed
 */

/**
 * @param {Float64Array} weights
 * @param {Stroke | Typed} stroke
 */
export function applyStroke(weights, stroke) {
  stroke.vertices.forEach((v, i) => {
    weights[v] = 'values' in stroke ? stroke.values[i] : weights[v] + stroke.shares[i] * (stroke.value - weights[v]);
  });
  return weights;
}

/**
 * @param {number} count
 * @param {(vertex: number) => number[]} colorAt With how much of the mesh's own colour it covers.
 */
export function paintOf(count, colorAt) {
  const paint = new Float32Array(4 * count);
  for (let v = 0; v < count; ++v) paint.set(colorAt(v), 4 * v);
  return paint;
}

/**
 * From pale at 0 to the colour at 1, and darker beyond.
 * @param {Float64Array} weights
 * @param {number[]} full
 */
export function colorsOf(weights, full) {
  return paintOf(weights.length, (v) => (
    [...full.map((value) => (0.86 + Math.min(weights[v], 1) * (value - 0.86)) / Math.max(weights[v], 1) ** 0.2), 1]));
}

/**
 * @param {import('./viewer.js').Viewer} viewer
 * @param {import('./api.js').OpenMesh} mesh
 * @param {number[]} start
 * @param {{value: number, radius: number, mirrored: boolean}} brush Its radius is a share of the diagonal.
 * @param {{show: (stroke?: Stroke) => void, commit: (stroke: Stroke) => void}} owner
 * @returns {import('./gestures.js').Drag | undefined}
 */
export function beginStroke(viewer, mesh, start, brush, owner) {
  if (viewer.vertexAt(start) < 0) return undefined;
  const radius = brush.radius * viewer.camera.size;
  const pixels = brush.radius * viewer.camera.pixels;
  /** @type {Map<number, number>} */
  const shares = new Map();
  const stroke = () => ({ value: brush.value, vertices: [...shares.keys()], shares: [...shares.values()] });
  /** @param {number} centre It is measured at rest, so that a leg that swings past is left alone. */
  const dab = (centre) => {
    const p = mesh.positions;
    const [x, y, z] = pointOf(p, centre);
    for (let v = 0; 3 * v < p.length; ++v) {
      const square = ((p[3 * v] - x) ** 2 + (p[3 * v + 1] - y) ** 2 + (p[3 * v + 2] - z) ** 2) / radius ** 2;
      if (square >= 1) continue;
      shares.set(v, Math.max(shares.get(v) || 0, Math.round(1000 * Math.min(1, 2 * (1 - square) ** 2)) / 1000));
    }
  };
  let last = start;
  /** @param {number[]} place */
  const move = (place) => {
    const steps = Math.min(Math.floor(Math.hypot(place[0] - last[0], place[1] - last[1]) / (0.4 * pixels)) + 1, 40);
    for (let step = 1; step <= steps; ++step) {
      const vertex = viewer.vertexAt(last.map((from, k) => from + (place[k] - from) * step / steps));
      if (vertex >= 0) (brush.mirrored ? [vertex, mesh.mirror[vertex]] : [vertex]).forEach(dab);
    }
    last = place;
    owner.show(stroke());
  };
  viewer.decorate = () => [shape('circle', { cx: last[0], cy: last[1], r: pixels, class: 'brush' })];
  move(start);
  return {
    move,
    end: () => {
      viewer.decorate = () => [];
      owner.commit(stroke());
    },
    cancel: () => {
      viewer.decorate = () => [];
      owner.show();
    },
  };
}
