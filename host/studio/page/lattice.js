// Dragging the control points of a lattice around a mesh.

import { ask, loadText, showNotes, whenFree } from './api.js';
import { hint, shape } from './dom.js';
import { Project } from './project.js';
import { Viewer } from './viewer.js';

/** @typedef {{point: number, at: number[]}} Move */

const SIDE = 3;

/**
 * @param {Record<string, string>} inputs
 * @returns {Promise<import('./project.js').View>}
 */
export async function openLattice({ Mesh: name }) {
  /** @type {import('./api.js').Mesh} */
  const mesh = await ask('mesh', { name });
  /** @type {Project<Move>} */
  const project = await Project.open('lattice', [[name, mesh]]);
  const size = [SIDE, SIDE, SIDE].map(String);
  await ask('run', { words: ['tool', name, '--size', ...size, '--basis', 'bezier', '--margin', '0.02', '-o', project.file('box.json')] });
  /** @type {{rest: number[][]}} */
  const box = JSON.parse(await loadText(project.file('box.json')) || '');
  const viewer = new Viewer(name, mesh);
  viewer.camera.zoom = 0.85;
  /** @type {Move[]} The move that is under way, if any. */
  let draft = [];
  const words = () => ['lattice', name, '--tool', project.file('tool.json')];

  function controlPoints() {
    const points = [...box.rest];
    for (const { point, at } of [...project.done, ...draft]) points[point] = at;
    return points;
  }

  function showLattice() {
    viewer.marks = controlPoints().map((at) => ({ at, color: '#2458c5' }));
    viewer.redraw();
  }

  viewer.decorate = () => {
    const places = viewer.marks.map(({ at }) => viewer.camera.project(at).slice(0, 2));
    const lines = places.flatMap((place, point) => [1, SIDE, SIDE * SIDE]
      .filter((step) => Math.floor(point / step) % SIDE < SIDE - 1)
      .map((step) => `M${place}L${places[point + step]}`));
    return [shape('path', { d: lines.join(''), class: 'wire' })];
  };

  async function update() {
    showLattice();
    const files = [{ name: project.file('tool.json'), text: `${JSON.stringify({ ...box, deformed: controlPoints() })}\n` }];
    const shown = project.file('shown.npy');
    const result = await ask('run', { files, words: [...words(), '-o', shown], frames: { name: shown } });
    showNotes(result.notes);
    viewer.show(result.frames);
  }
  const follow = whenFree(update);

  viewer.press = (start) => {
    const point = viewer.markAt(start);
    if (point < 0) return undefined;
    const carry = viewer.carrier(controlPoints()[point], start);
    return {
      move: (place) => {
        draft = [{ point, at: carry(place) }];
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

  return { project, viewers: [viewer], controls: [hint('Drag a control point. Drag anywhere else to turn.')], words, update };
}
