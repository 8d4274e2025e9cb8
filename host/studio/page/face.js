// The view in which a face's features are shown and corrected: what each piece is, and the edges of its lids and lips.

import { paintOf } from './brush.js';
import { centroid, distance, dot, plus } from './camera.js';
import { Corrections } from './corrections.js';
import { button, element, menu } from './dom.js';
import { SLIP } from './gestures.js';

/** @type {Record<string, [string, number[]]>} By their keys in a file of features. */
const ROLES = {
  eyes: ['Eyeball', [0.15, 0.45, 0.95]],
  upper_teeth: ['Upper teeth', [0.98, 0.85, 0.2]],
  lower_teeth: ['Lower teeth', [0.95, 0.55, 0.1]],
  tongue: ['Tongue', [0.9, 0.2, 0.35]],
  lashes: ['Lashes', [0.6, 0.25, 0.85]],
  brows: ['Goes with the skin', [0.2, 0.7, 0.35]],
  worn: ['Goes with the skull', [0.25, 0.65, 0.7]],
};
/** @type {Record<string, [string, string]>} Each with its mirror image. */
const RIMS = { left_eye: ['Left eye', 'right_eye'], right_eye: ['Right eye', 'left_eye'], mouth: ['Mouth', 'mouth'] };
const EDGE_COLORS = ['#e0342c', '#2458c5'];

/**
 * Turns the face that was found to the front if it looks elsewhere, and comes close if it is a small part of its character.
 * @param {import('./stage.js').Stage} stage
 */
export function aimAtFace(stage) {
  const { target, found } = stage;
  /** @type {number[]} */
  const rims = Object.keys(RIMS).flatMap((rim) => (found.features[rim] || []).flat());
  const [left, right, mouth] = Object.keys(RIMS).map((rim) => /** @type {number[]} */ ((found.features[rim] || []).flat()))
    .map((vertices) => centroid(Float64Array.from(vertices.flatMap((v) => target.vertex(v)))));
  const unit = (/** @type {number[]} */ way) => way.map((value) => value / Math.hypot(...way));
  const x = unit(plus(left, right, -1));
  const y = unit(plus(plus(left, mouth, -1), x, -dot(plus(left, mouth, -1), x)));
  // A snout tilts that second axis, so only a clear difference counts.
  if (dot(x, target.camera.upright[0]) < 0.7 || dot(y, target.camera.upright[1]) < 0.3) {
    target.camera.stand([x, y, x.map((_, k) => x[(k + 1) % 3] * y[(k + 2) % 3] - x[(k + 2) % 3] * y[(k + 1) % 3])]);
    target.fit();
  }
  const width = Math.max(0, ...rims.map((v) => distance(target.vertex(v), target.vertex(rims[0]))));
  if (width > 0 && 6 * width < target.camera.size) stage.aimAt(rims, 3 * width);
}

/** @param {any[][]} rows */
function jsonOf(rows) {
  const pieces = Object.keys(ROLES).map((role) => [role, rows.filter(([key]) => key === role).map(([, piece]) => piece)]);
  const rims = rows.filter(([key]) => key in RIMS).map(([key, upper, lower]) => [key, { upper, lower }]);
  return Object.fromEntries([...pieces.filter(([, list]) => list.length > 0), ...rims]);
}

function legend() {
  return element('div', { className: 'legend' }, ...Object.values(ROLES).map(([name, color]) => {
    const swatch = element('i');
    swatch.style.background = `rgb(${color.map((value) => 255 * value)})`;
    return element('span', {}, swatch, name);
  }));
}

/**
 * @param {import('./stage.js').Stage} stage
 * @returns {{mode: import('./stage.js').Mode, corrections: Corrections}}
 */
export function faceFeatures(stage) {
  const viewer = stage.target;
  const { pieces, mirror } = stage.meshes[1];
  const corrections = new Corrections(stage.project, 'features', ([key, piece]) => (key in RIMS ? key : JSON.stringify(piece)), jsonOf);
  /** A vertex of the chosen piece, or -1. */
  let chosen = -1;
  /** @type {any[][]} The rows of a drag that is under way. */
  let draft = [];
  const roles = () => new Map(Object.keys(ROLES).flatMap((role) => (stage.found.features[role] || []).map((v) => [v, role])));
  /** @returns {Record<string, number[][]>} The upper and the lower line of each. */
  const rims = () => {
    const given = new Map([...corrections.rows(), ...draft].map(([key, ...lines]) => [key, lines]));
    return Object.fromEntries(Object.keys(RIMS).map((rim) => [rim, given.get(rim) || stage.found.features[rim] || []]));
  };
  const points = () => Object.entries(rims())
    .flatMap(([rim, lines]) => lines.flatMap((line, edge) => line.map((on, k) => ({ rim, edge, k, on }))));

  const role = menu('The chosen piece is', (key) => {
    const earlier = corrections.rows().filter(([was, v]) => was === roles().get(chosen) && pieces[v] === pieces[chosen]);
    corrections.change(key ? [[key, chosen]] : [], earlier);
  });
  const reset = button('All as it was found', () => corrections.change([], corrections.rows()));

  function show() {
    viewer.marks = points().map(({ rim, edge, on }) => (
      { at: viewer.vertex(on), on, color: EDGE_COLORS[edge], name: RIMS[rim][0], radius: 4 }));
    const lines = Object.values(rims()).flat().filter((line) => line.length > 0).map((line) => line.map((v) => viewer.vertex(v)));
    viewer.decorate = () => [viewer.path(lines, 'wire')];
    role.fill([['', chosen < 0 ? 'Click a piece' : 'What Pliant finds'], ...Object.entries(ROLES).map(([key, [name]]) => [key, name])],
      roles().get(chosen) || '');
    role.input.disabled = chosen < 0;
    reset.disabled = corrections.rows().length === 0;
  }

  /**
   * The rows that put one point of a rim on a vertex. The two edges share their corners.
   * @param {{rim: string, edge: number, k: number}} point
   * @param {number} vertex
   */
  function moved({ rim, edge, k }, vertex) {
    const all = JSON.parse(JSON.stringify(rims()));
    /** @type {(name: string, at: number, to: number) => void} */
    const put = (name, at, to) => all[name].forEach((/** @type {number[]} */ line, /** @type {number} */ its) => {
      const isCorner = at === 0 || at === all[name][edge].length - 1;
      if (its === edge || isCorner) line[its === edge || at === 0 ? at : line.length - 1] = to;
    });
    const image = RIMS[rim][1];
    const hasImage = stage.mirror.checked && all[image][edge].length === all[rim][edge].length;
    if (hasImage) put(image, all[rim][edge].length - 1 - k, mirror[vertex]);
    put(rim, k, vertex);
    return [...new Set(hasImage ? [rim, image] : [rim])].map((name) => [name, ...all[name]]);
  }

  /** @type {import('./stage.js').Mode} */
  const mode = {
    name: 'Face',
    hint: 'Red points are on upper lids and lips, and blue ones on lower. Drag one that is off. '
      + 'Click a piece to say what it is; hide parts to reach the teeth.',
    applies: () => stage.found.report.face === true,
    atRest: true,
    controls: [role.label, stage.mirrorLabel, reset, legend()],
    show,
    paint: (side) => {
      const all = roles();
      const colorAt = (/** @type {number} */ v) => {
        const own = all.get(v);
        const isChosen = chosen >= 0 && pieces[v] === pieces[chosen] && own === all.get(chosen);
        return own ? [...ROLES[own][1].map((value) => (isChosen ? 0.45 + 0.55 * value : value)), 0.85] : [1, 1, 1, isChosen ? 0.4 : 0];
      };
      return side === 1 ? paintOf(pieces.length, colorAt) : undefined;
    },
    click: (side, place) => {
      chosen = side === 1 ? viewer.vertexAt(place) : -1;
      stage.show();
    },
    press: (side, start) => {
      const point = side === 1 ? points()[viewer.markAt(start)] : undefined;
      return point && {
        move: (place) => {
          const vertex = distance(place, start) > SLIP ? viewer.vertexAt(place) : -1;
          if (vertex >= 0) draft = moved(point, vertex);
          show();
        },
        end: () => corrections.change(draft.splice(0)),
        cancel: () => {
          draft = [];
          show();
        },
      };
    },
  };
  return { mode, corrections };
}
