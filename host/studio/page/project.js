// A folder of the files that a view saves, with the list of edits that they follow from.

import { ask, loadText, whenFree } from './api.js';

/**
 * What each of the page's tabs is.
 * @typedef {object} View
 * @property {Project<any>} project
 * @property {import('./viewer.js').Viewer[]} viewers
 * @property {HTMLElement[]} controls
 * @property {() => string[]} words The command that gives its result, without an output.
 * @property {() => Promise<void>} update Saves its files, and shows what the edits now give.
 */

/** @param {string} text */
function hashOf(text) {
  return [...text].reduce((hash, letter) => Math.imul(hash ^ letter.charCodeAt(0), 16777619) >>> 0, 2166136261);
}

/** @template Edit */
export class Project {
  /** @param {string} folder */
  constructor(folder) {
    this.folder = folder;
    /** @type {Edit[]} */
    this.edits = [];
    /** How many of them have not been undone. */
    this.count = 0;
    /** @type {() => void} */
    this.changed = () => undefined;
    this.save = whenFree(() => {
      const text = JSON.stringify({ version: 1, edits: this.edits, count: this.count });
      return ask('save', { files: [{ name: this.file('edits.json'), text }] });
    });
  }

  /**
   * Other meshes, or the same with other vertices, get another folder.
   * @param {string} kind
   * @param {[string, import('./api.js').Mesh][]} meshes
   */
  static async open(kind, meshes) {
    const stems = meshes.map(([name]) => name.replace(/^.*\/|\.[^.]*$/g, '').replace(/\W+/g, '-').slice(0, 24));
    const identity = JSON.stringify(meshes.map(([name, mesh]) => [name, mesh.positions.length, mesh.triangles.length]));
    const mark = meshes.length > 0 ? [hashOf(identity).toString(36)] : [];
    const project = new Project(`pliant-studio/${[kind, ...stems, ...mark].join('-')}`);
    const text = await loadText(project.file('edits.json'));
    if (text === undefined) return project;
    const { version, edits, count } = JSON.parse(text);
    if (version !== 1) throw new Error(`${project.file('edits.json')}: version ${version} is not known`);
    return Object.assign(project, { edits, count });
  }

  /** @param {string} name */
  file(name) {
    return `${this.folder}/${name}`;
  }

  get done() {
    return this.edits.slice(0, this.count);
  }

  /** @param {Edit} edit */
  add(edit) {
    this.edits = [...this.done, edit];
    this.step(1);
  }

  /** @param {number} by -1 undoes an edit, and 1 redoes one. */
  step(by) {
    if (this.count + by < 0 || this.count + by > this.edits.length) return;
    this.count += by;
    this.save();
    this.changed();
  }
}
