// Dragging a mesh by its vertices. A handle is a vertex and then its place.

import { ask, whenFree } from './api.js';
import { distance } from './camera.js';
import { applied, changeOf } from './changes.js';
import { button, hint } from './dom.js';
import { baseOf } from './files.js';
import { SLIP } from './gestures.js';
import { showNotes } from './messages.js';
import { Project } from './project.js';
import { Viewer } from './viewer.js';

/**
 * @param {import('./main.js').Inputs} inputs
 * @returns {Promise<import('./project.js').View>}
 */
export async function openHandles(inputs) {
  const [name] = inputs.files('Mesh');
  /** @type {import('./api.js').OpenMesh} */
  const mesh = await ask('mesh', { name });
  /** @type {Project<{handles: import('./changes.js').Change<number[]>}>} */
  const project = await Project.open('handles', [[name, mesh]]);
  const viewer = new Viewer(baseOf(name), mesh);
  viewer.camera.zoom = 0.9;
  /** @type {number[][] | undefined} The handles during a drag. */
  let draft;
  let chosen = -1;
  const edited = project.folding(() => /** @type {number[][]} */ ([]), (list, edit) => applied(list, edit.handles, ([vertex]) => vertex));
  const handles = () => draft || edited();
  const files = () => [{ name: 'handles.txt', text: handles().map((handle) => `${handle.join(' ')}\n`).join('') || undefined }];
  const words = () => (handles().length > 0 ? ['arap', name, '--handles', project.file('handles.txt')] : []);

  /** @type {import('./project.js').Reader<{handles: import('./changes.js').Change<number[]>}>} */
  function editOf(before, after) {
    const change = changeOf(before || edited(), after);
    return change && { handles: change };
  }

  /**
   * @param {number[][]} before
   * @param {number[][]} after
   */
  function commit(before, after) {
    const edit = editOf(before, after);
    if (edit) project.add(edit);
  }

  function showHandles() {
    viewer.marks = handles().map(([, ...at], h) => ({ at, color: '#e0342c', chosen: h === chosen }));
    viewer.redraw();
  }

  async function update() {
    showHandles();
    const shown = project.file('shown.npy');
    const job = () => (handles().length > 0 ? { words: [...words(), '-o', shown], frames: { name: shown } } : {});
    const result = await project.run('run', () => ({ files: files(), ...job() }));
    showNotes(mesh, result);
    viewer.show(result.frames || mesh.positions);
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
        commit(before, all);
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
    commit(handles(), kept);
  });
  const help = hint('Click the mesh to pin it in a few places. Then drag a pin, or any other place. Drag beside it to turn.');
  const holds = () => ({ target: name, kind: /** @type {const} */ ('mesh') });
  return { project, readers: { 'handles.txt': editOf }, files, viewers: [viewer], controls: [help, remove], words, holds, update };
}
