// The formats that a result can go into, and writing it.

import { element } from './dom.js';
import { baseOf, stemOf } from './files.js';
import { showAlert, showNotes } from './messages.js';

/**
 * @typedef {{extension: string, rigs: boolean, meshes: boolean, sequence: boolean}} Format As the studio lists it.
 * @typedef {{target: string, kind: 'mesh' | 'frames' | 'shapes' | 'clips' | 'rig' | 'bones'}} Result What there is to write.
 * @typedef {{label: string, words: string[], output: string, isMany: boolean}} Export With its name in the project's folder.
 */

const FITTED_BONES = '40';

/**
 * GLB comes first.
 * @param {Format[]} formats
 * @param {Result} result
 * @returns {Export[]}
 */
export function exportsOf(formats, { target, kind }) {
  const suits = (/** @type {Format} */ { extension, rigs, meshes }) => {
    // Only a VRM has the extensions that make one.
    if (extension === '.vrm') return /\.vrm$/i.test(target) && kind !== 'mesh';
    return !meshes ? kind === 'clips' || kind === 'rig' : rigs || (kind !== 'rig' && kind !== 'bones');
  };
  const order = (/** @type {Format} */ { extension, rigs }) => (extension === '.glb' ? 0 : rigs ? 1 : 2);
  return formats.filter(suits).sort((a, b) => order(a) - order(b)).flatMap(({ extension, rigs, sequence }) => {
    const name = extension.slice(1).toUpperCase();
    if (sequence && kind !== 'mesh') {
      const [each, stem] = kind === 'shapes' ? ['shape', '{shape}'] : ['frame', 'frame.%04d'];
      return [{ label: `${name}, a file for each ${each}`, words: [], output: `result/${stem}${extension}`, isMany: true }];
    }
    const plain = { label: name, words: [], output: `result${extension}`, isMany: false };
    const fitted = { ...plain, label: `${name}, as ${FITTED_BONES} new bones`, words: ['--bones', FITTED_BONES] };
    return rigs && kind === 'frames' && extension !== '.vrm' ? [plain, fitted] : [plain];
  });
}

/**
 * @param {import('./project.js').View} view
 * @param {Export} chosen
 */
export function commandOf(view, { words, output }) {
  return view.words().length > 0 ? [...view.words(), ...words, '-o', view.project.file(output)] : [];
}

/**
 * Writes the result into the project's folder, and downloads it if it is one file.
 * @param {import('./project.js').View} view
 * @param {Export} chosen
 */
export async function exportResult(view, chosen) {
  const { project } = view;
  await view.update();
  const name = project.file(chosen.output);
  const load = chosen.isMany ? undefined : { name };
  const result = await project.run('run', () => ({ files: view.files(), words: commandOf(view, chosen), load }));
  showNotes({ warnings: [], remarks: [`wrote ${name}`] }, result);
  if (chosen.isMany || result.written > 1) showAlert(`The export’s ${result.written} files are in ${name.slice(0, -baseOf(name).length)}.`);
  if (chosen.isMany) return;
  const href = URL.createObjectURL(new Blob([result.bytes]));
  element('a', { href, download: chosen.output.replace('result', () => stemOf(view.holds().target)) }).click();
  URL.revokeObjectURL(href);
}
