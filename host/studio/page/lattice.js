// Dragging the control points of a lattice around a mesh.

import { ask, whenFree } from './api.js';
import { changeOf } from './changes.js';
import { hint } from './dom.js';
import { baseOf } from './files.js';
import { showNotes } from './messages.js';
import { Project } from './project.js';
import { Viewer } from './viewer.js';

/** @typedef {{points: import('./changes.js').Change<number[]>}} Move Each is its number and then its place. */

const SIDE = 3;

/**
 * @param {import('./main.js').Inputs} inputs
 * @returns {Promise<import('./project.js').View>}
 */
export async function openLattice(inputs) {
  const [name] = inputs.files('Mesh');
  /** @type {import('./api.js').OpenMesh} */
  const mesh = await ask('mesh', { name });
  /** @type {Project<Move>} */
  const project = await Project.open('lattice', [[name, mesh]]);
  const size = [SIDE, SIDE, SIDE].map(String);
  const boxFile = project.file('box.json');
  const boxWords = ['tool', name, '--size', ...size, '--basis', 'bezier', '--margin', '0.02', '-o', boxFile];
  const { bytes } = await project.run('run', () => ({ words: boxWords, load: { name: boxFile } }));
  /** @type {{rest: number[][]}} */
  const box = JSON.parse(new TextDecoder().decode(bytes));
  const viewer = new Viewer(baseOf(name), mesh);
  viewer.camera.zoom = 0.85;
  /** @type {Move[]} The move that is under way, if any. */
  let draft = [];
  const words = () => ['lattice', name, '--tool', project.file('tool.json')];

  /**
   * @param {number[][]} points
   * @param {Move} move
   */
  function moved(points, move) {
    const after = [...points];
    for (const [point, ...at] of move.points.put) after[point] = at;
    return after;
  }
  const edited = project.folding(() => box.rest, moved);
  const controlPoints = () => draft.reduce(moved, edited());
  const files = () => [{ name: 'tool.json', text: `${JSON.stringify({ ...box, deformed: controlPoints() })}\n` }];

  /** @type {import('./project.js').Reader<Move>} */
  function readTool(was, now) {
    const points = changeOf(was || edited().map((at, point) => [point, ...at]), now);
    return points && { points };
  }

  function showLattice() {
    viewer.marks = controlPoints().map((at) => ({ at, color: '#2458c5' }));
    viewer.redraw();
  }

  viewer.decorate = () => [viewer.path(viewer.marks.flatMap(({ at }, point) => [1, SIDE, SIDE * SIDE]
    .filter((step) => Math.floor(point / step) % SIDE < SIDE - 1)
    .map((step) => [at, viewer.marks[point + step].at])), 'wire')];

  async function update() {
    showLattice();
    const shown = project.file('shown.npy');
    const result = await project.run('run', () => ({ files: files(), words: [...words(), '-o', shown], frames: { name: shown } }));
    showNotes(mesh, result);
    viewer.show(result.frames);
  }
  const follow = whenFree(update);

  viewer.press = (start) => {
    const point = viewer.markAt(start);
    if (point < 0) return undefined;
    const carry = viewer.carrier(controlPoints()[point], start);
    return {
      move: (place) => {
        draft = [{ points: { drop: [], put: [[point, ...carry(place)]] } }];
        showLattice();
        follow();
      },
      end: () => draft.splice(0).forEach((move) => project.add(move)),
      cancel: () => {
        draft = [];
        follow();
      },
    };
  };

  const controls = [hint('Drag a control point. Drag anywhere else to turn.')];
  const holds = () => ({ target: name, kind: /** @type {const} */ ('mesh') });
  return { project, readers: { 'tool.json': readTool }, files, viewers: [viewer], controls, words, holds, update };
}
