// Requests to the studio, and the queue that its jobs wait in.

import { showAlert, showError } from './messages.js';

/**
 * @typedef {{part: string, first: number, end: number, texture?: string, opacity?: number}} Run Of triangles.
 * @typedef {Mesh & {mirror: Uint32Array, symmetric: boolean, digest: string, pieces: Uint32Array}} OpenMesh
 */
/**
 * @typedef {object} Mesh It also has the file of each texture, under the name that its runs give.
 * @property {Float64Array} positions
 * @property {Uint32Array} twins For each vertex, the first at the same place.
 * @property {Uint32Array} triangles
 * @property {Uint8Array} tints For each corner of those.
 * @property {Float32Array} uvs
 * @property {Run[]} runs
 * @property {number[][]} [upright] Its left, up and front.
 * @property {string[]} unshown What is wrong with its textures.
 * @property {string[]} warnings
 * @property {string[]} remarks
 */

const ARRAYS = { Uint8Array, Uint32Array, Float32Array, Float64Array };

/** Half of the most that the studio takes in one body. */
const PART_BYTES = 8 << 20;
/** The most that it takes in all the parts of one request. */
const REQUEST_BYTES = 1 << 30;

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
 * @param {Blob} body
 */
async function postInParts(action, body) {
  if (body.size <= PART_BYTES) return post(action, body);
  const id = newId();
  for (let at = 0; at < body.size; at += PART_BYTES) await post(`part/${id}`, body.slice(at, at + PART_BYTES));
  return post(`${action}/${id}`, '');
}

/**
 * The answer's JSON, with its arrays as members.
 * @param {ArrayBuffer} bytes
 * @returns {any}
 */
function answerIn(bytes) {
  let at = 4 + new DataView(bytes).getUint32(0, true);
  const answer = JSON.parse(new TextDecoder().decode(bytes.slice(4, at)));
  for (const array of answer.arrays) {
    const type = ARRAYS[/** @type {keyof typeof ARRAYS} */ (array.type)];
    answer[array.name] = new type(bytes.slice(at, (at += array.bytes)));
  }
  answer.alerts.forEach(showAlert);
  return answer;
}

/**
 * @param {string} action
 * @param {object} request
 */
export async function ask(action, request) {
  return answerIn(await postInParts(action, new Blob([JSON.stringify(request)])));
}

/**
 * Stores files that belong together. The answer has the new names of the meshes and clips among them.
 * @param {{name: string, file: File}[]} files
 * @returns {Promise<{files: string[]}>}
 */
export async function upload(files) {
  const list = JSON.stringify({ files: files.map(({ name, file }) => ({ name, size: file.size })) });
  const body = new Blob([list, '\n', ...files.map(({ file }) => file)]);
  if (body.size > REQUEST_BYTES) throw new Error('Those files are over 1 GiB in all. Copy them into the studio’s folder instead.');
  return answerIn(await postInParts('upload', body));
}

let queue = Promise.resolve();
/** The tasks in the queue; and those with any other work. */
let waiting = 0;
let working = 0;

/**
 * Says that the page is busy until this is done, and shows its error.
 * @param {Promise<unknown>} work
 */
export async function whileBusy(work) {
  document.body.setAttribute('aria-busy', String(++working > 0));
  await work.catch(showError);
  document.body.setAttribute('aria-busy', String(--working > 0));
}

/**
 * Runs tasks one after another, so that files are saved in the order of the edits, and shows their errors.
 * @param {() => Promise<unknown>} task
 */
export function inTurn(task) {
  if (waiting++ === 0) showError('');
  queue = whileBusy(queue.then(task).finally(() => --waiting));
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
