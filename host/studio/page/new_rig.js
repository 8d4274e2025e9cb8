// The views in which a new rig is corrected: where its joints are, and which pieces are hard.

import { paintOf } from './brush.js';
import { distance, dot, plus, pointOf } from './camera.js';
import { Corrections } from './corrections.js';
import { button, checkbox, menu } from './dom.js';
import { SLIP } from './gestures.js';

const HELD = [0.95, 0.3, 0.15];
const HARD = [0.95, 0.55, 0.1];
/** Of the diagonal: how far a joint may be from another's mirror image, and be its counterpart. */
const MIRROR_REACH = 0.02;

/**
 * A point's image in the plane that has half of the joints on each side.
 * @param {number[]} point
 * @param {number[][]} joints
 * @param {number[]} left
 */
function reflected(point, joints, left) {
  const middle = joints.map((joint) => dot(joint, left)).sort((a, b) => a - b)[joints.length >> 1];
  return plus(point, left, 2 * (middle - dot(point, left)));
}

/**
 * @param {import('./stage.js').Stage} stage
 * @param {Corrections} corrections
 * @param {() => boolean} applies
 * @returns {import('./stage.js').Mode}
 */
function skeletonMode(stage, corrections, applies) {
  const side = stage.viewers.length - 1;
  const viewer = stage.target;
  // A skeleton is symmetric even where the mesh has a sword in one hand.
  const mirror = checkbox('Mirror', true, () => stage.show());
  let chosen = '';
  /** @type {any[][]} The rows of a drag that is under way. */
  let draft = [];
  const names = () => stage.bones(side).map(({ name }) => name);
  /** A joint is shown where it was put, even before the job has run again. */
  const places = () => {
    const moved = new Map([...corrections.rows(), ...draft].filter(([kind]) => kind === 'joints').map(([, name, ...at]) => [name, at]));
    return names().map((name, j) => moved.get(name) || pointOf(stage.joints[side], j));
  };
  /** @param {number[]} point */
  const reflect = (point) => reflected(point, places(), viewer.camera.upright[0]);
  /** @param {number} joint Its counterpart on the other side, itself if it is in the middle, or -1. */
  const imageOf = (joint) => {
    const image = reflect(places()[joint]);
    const distances = places().map((at) => distance(at, image));
    const nearest = Math.min(...distances, MIRROR_REACH * viewer.camera.size);
    return !mirror.input.checked ? -1 : distances[joint] === nearest ? joint : distances.indexOf(nearest);
  };
  /** @param {string} name */
  const choose = (name) => {
    chosen = name;
    stage.show();
  };
  const list = menu('Joint', choose);
  const moves = () => {
    const both = names().includes(chosen) ? [chosen, names()[imageOf(names().indexOf(chosen))]] : [];
    return corrections.rows().filter(([kind, name]) => kind === 'joints' && both.includes(name));
  };
  const reset = button('As it was found', () => corrections.change([], moves()));

  function show() {
    const moved = new Set(corrections.rows().map(([, name]) => name));
    const all = places();
    stage.drawBones(side, (j) => all[j]);
    viewer.marks = names().map((name, j) => (
      { at: all[j], color: moved.has(name) ? '#e0342c' : '#2458c5', chosen: name === chosen, name, radius: 4.5 }));
    list.fill([['', 'Click one, or choose…'], ...names().map((name) => [name, name])], chosen);
    reset.disabled = moves().length === 0;
  }

  return {
    name: 'Skeleton',
    hint: 'Drag a joint to where the character should bend. Turn the view to set its depth. What the chosen joint moves is red.',
    applies,
    atRest: true,
    controls: [list.label, mirror.label, reset],
    show,
    paint: (at) => {
      const { bones, weights } = stage.found;
      const joint = names().indexOf(chosen);
      const weightAt = (/** @type {number} */ v) => [0, 1, 2, 3]
        .reduce((sum, k) => sum + (bones[4 * v + k] === joint ? weights[4 * v + k] : 0), 0);
      return at === side && joint >= 0 ? paintOf(bones.length / 4, (v) => [...HELD, 0.9 * weightAt(v)]) : undefined;
    },
    click: () => choose(''),
    press: (at, start) => {
      const joint = at === side ? viewer.markAt(start) : -1;
      if (joint < 0) return undefined;
      const [carry, image] = [viewer.carrier(places()[joint], start), imageOf(joint)];
      choose(names()[joint]);
      return {
        move: (place) => {
          if (draft.length === 0 && distance(place, start) <= SLIP) return;
          const to = carry(place);
          const both = image === joint ? [[joint, plus(to, plus(reflect(to), to, -1), 0.5)]] : [[joint, to], [image, reflect(to)]];
          draft = /** @type {[number, number[]][]} */ (both).filter(([j]) => j >= 0).map(([j, point]) => ['joints', names()[j], ...point]);
          show();
        },
        end: () => {
          corrections.change(draft.splice(0));
          show();
        },
        cancel: () => {
          draft = [];
          show();
        },
      };
    },
  };
}

/**
 * @param {import('./stage.js').Stage} stage
 * @param {Corrections} corrections
 * @param {() => boolean} applies
 * @returns {import('./stage.js').Mode}
 */
function hardPartsMode(stage, corrections, applies) {
  const side = stage.viewers.length - 1;
  const { pieces, mirror } = stage.meshes[side];
  /** The pieces that one bone holds whole, unless they were made soft and merely lie on one. */
  function hardPieces() {
    const { bones, weights } = stage.found;
    /** @type {Map<number, number>} */
    const holders = new Map();
    pieces.forEach((piece, v) => {
      const holder = weights[4 * v] === 1 ? bones[4 * v] : -1;
      holders.set(piece, holders.has(piece) && holders.get(piece) !== holder ? -1 : holder);
    });
    for (const [kind, vertex] of corrections.rows()) if (kind === 'soft') holders.delete(pieces[vertex]);
    return new Set([...holders].filter(([, holder]) => holder >= 0).map(([piece]) => piece));
  }
  return {
    name: 'Hard parts',
    hint: 'An orange piece goes with one bone, and never bends. Click a piece to make it hard, or soft again.',
    applies,
    atRest: true,
    controls: [stage.mirrorLabel],
    paint: (at) => {
      const hard = hardPieces();
      return at === side ? paintOf(pieces.length, (v) => (hard.has(pieces[v]) ? [...HARD, 0.9] : [0.8, 0.82, 0.85, 0.75])) : undefined;
    },
    click: (at, place) => {
      const vertex = at === side ? stage.target.vertexAt(place) : -1;
      if (vertex < 0) return;
      const hard = hardPieces();
      const isHard = hard.has(pieces[vertex]);
      // The image of a sword is on some other piece, whose own image is not the sword.
      const hasImage = stage.mirror.checked
        && pieces.every((piece, v) => piece !== pieces[mirror[vertex]] || pieces[mirror[v]] === pieces[vertex]);
      corrections.change((hasImage ? [mirror[vertex], vertex] : [vertex]).map((v) => [isHard ? 'soft' : 'hard', v]));
    },
  };
}

/**
 * @param {import('./stage.js').Stage} stage
 * @param {() => boolean} applies Whether the result's rig is a new one.
 */
export function newRig(stage, applies) {
  const { pieces } = stage.meshes[stage.meshes.length - 1];
  const keyOf = (/** @type {any[]} */ [kind, which]) => (kind === 'joints' ? `joint ${which}` : `piece ${pieces[which]}`);
  const corrections = new Corrections(stage.project, 'rig-corrections', keyOf, (rows) => {
    const of = (/** @type {string} */ wanted) => rows.filter(([kind]) => kind === wanted);
    const [hard, soft] = ['hard', 'soft'].map((kind) => of(kind).map(([, vertex]) => vertex));
    return { joints: Object.fromEntries(of('joints').map(([, name, ...at]) => [name, at])), hard, soft };
  });
  return { modes: [skeletonMode(stage, corrections, applies), hardPartsMode(stage, corrections, applies)], corrections };
}
