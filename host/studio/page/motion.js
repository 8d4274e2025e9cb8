// What the files of a motion are: clips, the frames of one clip, or named blendshapes.

import { ask } from './api.js';
import { stemOf } from './files.js';

/**
 * @typedef {{name: string, number: number}} Stored A clip in its file.
 * @typedef {{files: string[], clips: Stored[], shapes: number, skeleton: string, mesh: boolean, cache: boolean}} Contents
 * @typedef {{name: string, files: string[], word: string}} Clip With the word for `--clip`, if it needs one.
 */
/**
 * @typedef {object} Motion
 * @property {string} source The file of the source at rest.
 * @property {boolean} isGiven Whether that is not simply the first of the poses.
 * @property {string[]} files
 * @property {Clip[]} clips Blendshapes are one.
 * @property {string[]} skeletons A digest of each that its files have.
 * @property {boolean} isStill Whether it is only the source at rest.
 * @property {boolean} isShapes
 * @property {boolean} hasChoice Whether it could be the other kind too.
 */

const AT_REST = /(^|[^a-z])(neutral|rest|reference|basis)([^a-z]|$)/i;

/**
 * @param {string} file
 * @param {Stored[]} stored
 * @param {boolean} isAlone
 * @returns {Clip[]}
 */
function clipsOf(file, stored, isAlone) {
  if (stored.length < 2) return [{ name: stemOf(file), files: [file], word: '' }];
  const names = stored.map(({ name }) => name);
  return stored.map(({ name, number }) => {
    const isPlain = /^[^-+\d][^+]*$/.test(name) && name !== 'all' && names.indexOf(name) === names.lastIndexOf(name);
    return { name: isAlone ? name : `${stemOf(file)}: ${name}`, files: [file], word: isPlain ? name : String(number) };
  });
}

/**
 * @param {string[]} poses
 * @param {string | undefined} source
 * @param {string | undefined} carry "Clips" or "Shapes", if the user has said.
 * @returns {Promise<Motion>}
 */
export async function readMotion(poses, source, carry) {
  /** @type {{contents: Contents[]}} */
  const { contents } = await ask('contents', { names: poses });
  const areMeshes = contents.every(({ clips, cache }) => clips.length === 0 && !cache);
  const all = contents.flatMap(({ files }) => files);
  const rest = source || (areMeshes && all.length > 1 ? all.find((file) => AT_REST.test(stemOf(file))) : undefined);
  const others = all.filter((file) => file !== rest);
  const hasShapes = contents.some(({ shapes }) => shapes > 0);
  // The frames of a clip have numbers, and shapes have names.
  const areNamed = areMeshes && (hasShapes || others.some((file) => !/\d$/.test(stemOf(file))));
  const hasChoice = areMeshes ? others.length > 0 && !hasShapes : hasShapes;
  const isShapes = hasChoice && carry ? carry === 'Shapes' : areNamed && (hasShapes || all.length > 1 || source !== undefined);
  const files = areMeshes && others.length > 0 && others.length < all.length ? others : poses;
  const clips = isShapes || areMeshes ? [{ name: stemOf(files[0]), files, word: '' }]
    : poses.flatMap((file, f) => clipsOf(file, contents[f].clips, poses.length === 1));
  const skeletons = [...new Set(contents.map(({ skeleton }) => skeleton))];
  const isStill = areMeshes && !isShapes && all.every((file) => file === (rest || all[0]));
  return { source: rest || all[0], isGiven: rest !== undefined, files, clips, skeletons, isStill, isShapes, hasChoice };
}
