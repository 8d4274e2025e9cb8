// Requests to the studio, and the queue that its jobs wait in.

import { showAlert, showError } from './messages.js';

/**
 * @typedef {{positions: Float64Array, triangles: Uint32Array, colors: Float32Array, warnings: string[], remarks: string[]}} Mesh
 * @typedef {Mesh & {mirror: Uint32Array, symmetric: boolean, digest: string}} OpenMesh
 */

const ARRAYS = { Uint8Array, Uint32Array, Float32Array, Float64Array };

/** Half of the most that the studio takes in one body. */
const PART_BYTES = 8 << 20;

/** Ends a task whose view is about to be opened anew. It has no message. */
export class Superseded extends Error {}

export function newId() {
  return [...crypto.getRandomValues(new Uint32Array(2))].map((word) => word.toString(16).padStart(8, '0')).join('');
}

/**
 * An error `isPassing` if the same request may work later, and `isRefusal` if it never will.
 * @param {string} path
 * @param {BodyInit} body
 */
async function post(path, body) {
  const silence = () => {
    const message = 'The studio does not answer. Start it again, and open the address that it prints.';
    throw Object.assign(new Error(message), { isPassing: true });
  };
  const response = await fetch(path, { method: 'POST', body }).catch(silence);
  if (response.ok) return response.arrayBuffer().catch(silence);
  throw Object.assign(new Error(await response.text()), { isPassing: response.status === 507, isRefusal: response.status === 400 });
}

/**
 * @param {string} action
 * @param {Uint8Array} body
 */
async function postInParts(action, body) {
  if (body.length <= PART_BYTES) return post(action, body);
  const id = newId();
  for (let at = 0; at < body.length; at += PART_BYTES) await post(`part/${id}`, body.subarray(at, at + PART_BYTES));
  return post(`${action}/${id}`, '');
}

/**
 * The answer's JSON, with its arrays as members.
 * @param {string} action
 * @param {object} request
 * @returns {Promise<any>}
 */
export async function ask(action, request) {
  const bytes = await postInParts(action, new TextEncoder().encode(JSON.stringify(request)));
  let at = 4 + new DataView(bytes).getUint32(0, true);
  const answer = JSON.parse(new TextDecoder().decode(bytes.slice(4, at)));
  for (const array of answer.arrays) {
    const type = ARRAYS[/** @type {keyof typeof ARRAYS} */ (array.type)];
    answer[array.name] = new type(bytes.slice(at, (at += array.bytes)));
  }
  answer.alerts.forEach(showAlert);
  return answer;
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
