// Dragging a mesh by its vertices. An edit is the whole list of handles, each a vertex and then its place.

import { ask, showNotes, whenFree } from './api.js';
import { distance } from './camera.js';
import { button, hint } from './dom.js';
import { Project } from './project.js';
import { SLIP, Viewer } from './viewer.js';

/**
 * @param {Record<string, string>} inputs
 * @returns {Promise<import('./project.js').View>}
 */
export async function openHandles({ Mesh: name }) {
  /** @type {import('./api.js').Mesh} */
  const mesh = await ask('mesh', { name });
  /** @type {Project<number[][]>} */
  const project = await Project.open('handles', [[name, mesh]]);
  const viewer = new Viewer(name, mesh);
  viewer.camera.zoom = 0.9;
  /** @type {number[][] | undefined} The handles during a drag. */
  let draft;
  let chosen = -1;
  const handles = () => draft || project.done.pop() || [];
  const words = () => (handles().length > 0 ? ['arap', name, '--handles', project.file('handles.txt')] : []);

  function showHandles() {
    viewer.marks = handles().map(([, ...at], h) => ({ at, color: '#e0342c', chosen: h === chosen }));
    viewer.redraw();
  }

  async function update() {
    showHandles();
    if (handles().length === 0) return viewer.show(mesh.positions);
    const files = [{ name: project.file('handles.txt'), text: handles().map((handle) => `${handle.join(' ')}\n`).join('') }];
    const shown = project.file('shown.npy');
    const result = await ask('run', { files, words: [...words(), '-o', shown], frames: { name: shown } });
    showNotes(result.notes);
    return viewer.show(result.frames);
  }
  const follow = whenFree(update);

  viewer.press = (start) => {
    const before = handles();
    const marked = viewer.markAt(start);
    const vertex = marked < 0 ? viewer.vertexAt(start) : before[marked][0];
    if (vertex < 0) return undefined;
    const all = before.some(([v]) => v === vertex) ? [...before] : [...before, [vertex, ...viewer.vertex(vertex)]];
    chosen = all.findIndex(([v]) => v === vertex);
    const carry = viewer.carrier(all[chosen].slice(1), start);
    draft = all;
    showHandles();
    return {
      move: (place) => {
        if (distance(place, start) > SLIP || all[chosen] !== before[chosen]) all[chosen] = [vertex, ...carry(place)];
        showHandles();
        follow();
      },
      end: () => {
        draft = undefined;
        if (all[chosen] !== before[chosen]) project.add(all);
      },
      cancel: () => {
        draft = undefined;
        follow();
      },
    };
  };

  const remove = button('Remove handle', () => {
    const kept = handles().filter((_, h) => h !== chosen);
    chosen = -1;
    if (kept.length < handles().length) project.add(kept);
  });
  const help = hint('Click the mesh to pin it in a few places. Then drag a pin, or any other place. Drag beside it to turn.');
  return { project, viewers: [viewer], controls: [help, remove], words, update };
}
