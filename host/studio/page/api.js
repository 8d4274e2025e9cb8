// Requests to the studio, and the footer that says how they went.

import { byId, element } from './dom.js';

/**
 * @typedef {{name: string, text: string}} TextFile
 * @typedef {{positions: Float64Array, triangles: Uint32Array, colors: Float32Array, notes: string[]}} Mesh
 * @typedef {Mesh & {mirror: Uint32Array, symmetric: boolean}} OpenMesh
 */

const ARRAYS = { Uint8Array, Uint32Array, Float32Array, Float64Array };

/**
 * The answer's JSON, with its arrays as members.
 * @param {string} action
 * @param {object} request
 * @returns {Promise<any>}
 */
export async function ask(action, request) {
  const response = await fetch(action, { method: 'POST', body: JSON.stringify(request) }).catch(() => {
    throw new Error('The studio does not answer. Start it again, and open the address that it prints.');
  });
  if (!response.ok) throw new Error(await response.text());
  const bytes = await response.arrayBuffer();
  let at = 4 + new DataView(bytes).getUint32(0, true);
  const answer = JSON.parse(new TextDecoder().decode(bytes.slice(4, at)));
  for (const array of answer.arrays) {
    const type = ARRAYS[/** @type {keyof typeof ARRAYS} */ (array.type)];
    answer[array.name] = new type(bytes.slice(at, (at += array.bytes)));
  }
  return answer;
}

/**
 * One of the studio's own files; undefined if there is none.
 * @param {string} name
 */
export async function loadText(name) {
  const { bytes } = await ask('load', { name });
  return bytes ? new TextDecoder().decode(bytes) : undefined;
}

/** @param {unknown} error */
export function showError(error) {
  byId('error').textContent = error instanceof Error ? error.message : String(error);
}

/** @param {string[]} notes */
export function showNotes(notes) {
  byId('notes').replaceChildren(...[...new Set(notes)].map((note) => element('li', {}, note)));
}

/** @param {string[]} words */
export function showCommand(words) {
  const quoted = words.map((word) => (/^[\w./+-]+$/.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`));
  byId('command').textContent = words.length > 0 ? ['pliant', ...quoted].join(' ') : '';
}

let queue = Promise.resolve();
let waiting = 0;

/**
 * Runs tasks one after another, so that files are saved in the order of the edits, and shows their errors.
 * @param {() => Promise<unknown>} task
 */
export function inTurn(task) {
  if (waiting++ === 0) showError('');
  document.body.setAttribute('aria-busy', 'true');
  queue = queue.then(task).catch(showError).then(() => {
    document.body.setAttribute('aria-busy', String(--waiting > 0));
  });
}

/**
 * A function that puts the task in the queue, unless it is waiting there already.
 * @param {() => Promise<unknown>} task
 */
export function whenFree(task) {
  let queued = false;
  return () => {
    if (queued) return;
    queued = true;
    inTurn(() => {
      queued = false;
      return task();
    });
  };
}
