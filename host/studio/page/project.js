// A folder with a history of edits, and the files that follow from it. Other tabs and studios add to the same history,
// and users change the files. So the page never saves its state: it adds its steps, and takes in those of the others.

import { ask, newId, Superseded } from './api.js';
import { replay, startsWith } from './history.js';
import { showAlert, showTrouble } from './messages.js';
import { Stash } from './stash.js';

/**
 * The edit that takes a file's rows from what they were to what they are now, if they differ. Where the studio does
 * not know what they were, they are compared with what the history gives.
 * @template Edit
 * @typedef {(was: any[] | null, now: any[]) => Edit | undefined} Reader
 */

/**
 * What each of the page's tabs is.
 * @typedef {object} View
 * @property {Project<any>} project
 * @property {Record<string, Reader<any>>} readers For each file that it saves.
 * @property {import('./viewer.js').Viewer[]} viewers
 * @property {HTMLElement[]} controls
 * @property {HTMLElement} [foot] It goes under the viewers.
 * @property {() => import('./export.js').Result} holds
 * @property {() => {name: string, text?: string}[]} files What the edits now give, for `Project.run`.
 * @property {() => string[]} words The command that gives its result, without an output.
 * @property {() => Promise<void>} update Saves its files, and shows what the edits now give.
 */

const POLL_MILLISECONDS = 1000;
/** Each try but the last was overtaken by somebody's edit. */
const MOST_TRIES = 50;

/**
 * The end of a folder's name in version 1.
 * @param {[string, import('./api.js').Mesh][]} meshes
 */
function formerMark(meshes) {
  const text = JSON.stringify(meshes.map(([name, mesh]) => [name, mesh.positions.length, mesh.triangles.length]));
  return [...text].reduce((hash, letter) => Math.imul(hash ^ letter.charCodeAt(0), 16777619) >>> 0, 2166136261).toString(36);
}

/** @template Edit */
export class Project {
  /**
   * @param {string} folder
   * @param {Stash} stash
   */
  constructor(folder, stash) {
    this.folder = folder;
    this.stash = stash;
    /** @type {Map<string, import('./history.js').Step<Edit>>} In the order of the journal, up to the cursor. */
    this.saved = new Map();
    this.cursor = '';
    /** @type {Map<string, import('./history.js').Step<Edit>>} They count as if they came next. */
    this.unsaved = new Map();
    /** @type {import('./history.js').Step<Edit>[]} */
    this.done = [];
    /** @type {import('./history.js').Step<Edit>[]} */
    this.undone = [];
    /** @type {Pick<View, 'readers' | 'files'> & {changed: () => void} | undefined} */
    this.watcher = undefined;
    this.isOutdated = false;
    this.hasMerged = false;
    /** Why the last exchange failed, if it did. */
    this.failure = '';
    /** Whether the last job could not write its files. */
    this.isBehind = false;
    /** It settles when all the exchanges that have been asked for are over, and never rejects. */
    this.syncing = Promise.resolve();
    this.timer = 0;
    this.askToStay = (/** @type {Event} */ event) => event.preventDefault();
  }

  /**
   * Other meshes, or the same in another shape, get another folder.
   * @param {string} kind
   * @param {[string, import('./api.js').OpenMesh][]} meshes
   */
  static async open(kind, meshes) {
    const stems = meshes.map(([name]) => name.replace(/^.*\/|\.[^.]*$/g, '').replace(/\W+/g, '-').slice(0, 24));
    const title = [kind, ...stems].join('-');
    const { folder, place } = await ask('open', {
      title,
      former: `${title}-${formerMark(meshes)}`,
      meshes: meshes.map(([name, { digest }]) => ({ name, digest })),
    });
    const project = new Project(folder, new Stash(place));
    await project.exchange();
    for (const step of project.stash.all()) {
      if (project.saved.has(step.id)) project.stash.drop(step);
      else project.record(step);
    }
    if (project.unsaved.size > 0) showAlert('Edits that had not been saved were recovered from this browser.');
    return project;
  }

  /** @param {string} name */
  file(name) {
    return `${this.folder}/${name}`;
  }

  /**
   * Follows the history and the files, or with no watcher stops. What is unsaved is still saved.
   * @param {Project<Edit>['watcher']} [watcher]
   */
  watch(watcher) {
    this.watcher = watcher;
    this.sync();
  }

  /**
   * A function that gives what the edits that are done make of a state. It goes on from its last result where it can.
   * @template State
   * @param {() => State} start
   * @param {(state: State, edit: Edit) => State} step It may change the state in place.
   */
  folding(start, step) {
    /** @type {unknown[]} */
    let folded = [];
    let state = start();
    return () => {
      if (!startsWith(this.done, folded)) [folded, state] = [[], start()];
      for (const { edit } of this.done.slice(folded.length)) state = step(state, /** @type {Edit} */ (edit));
      folded = this.done;
      return state;
    };
  }

  /** @param {Edit} edit */
  add(edit) {
    this.record({ id: newId(), edit });
  }

  undo() {
    for (const { id } of this.done.slice(-1)) this.record({ id: newId(), undo: id });
  }

  redo() {
    for (const { id } of this.undone.slice(-1)) this.record({ id: newId(), redo: id });
  }

  /**
   * Asks for a job on the project's files, which are named without their folder. One with no text is removed.
   * @param {string} action
   * @param {() => object} request It is made anew if somebody else's edit comes first.
   */
  async run(action, request) {
    for (let tries = 0; tries < MOST_TRIES; ++tries) {
      await this.syncing;
      if (this.isOutdated) throw new Superseded();
      const answer = await ask(action, { ...request(), project: this.folder, cursor: this.cursor }).catch((error) => {
        this.isBehind = error.isPassing;
        throw error;
      });
      this.isBehind = false;
      if (!answer.stale) return answer;
      await this.sync();
      this.isBehind = this.failure !== '';
      if (this.isBehind) throw new Error(this.failure);
    }
    throw new Error(`The files in ${this.folder} keep changing. Is another program writing them?`);
  }

  /** @param {import('./history.js').Step<Edit>} step */
  record(step) {
    this.unsaved.set(step.id, step);
    this.stash.put(step);
    window.addEventListener('beforeunload', this.askToStay);
    this.sync();
    this.refresh();
  }

  refresh() {
    const before = [...this.done, undefined, ...this.undone];
    Object.assign(this, replay([...this.saved.values(), ...this.unsaved.values()]));
    const after = [...this.done, undefined, ...this.undone];
    if (this.watcher && (before.length !== after.length || !startsWith(after, before))) this.watcher.changed();
  }

  /** Exchanges steps after any exchange under way, shows how that went, and sees that it is done again. */
  sync() {
    this.syncing = this.syncing.then(() => this.exchange()).then(() => '', (error) => error.message).then((failure) => {
      this.failure = failure;
      const count = this.unsaved.size;
      const lost = `${count === 1 ? 'The last edit is' : `The last ${count} edits are`} not saved yet. This page keeps trying.`;
      showTrouble(this, failure && count > 0 ? `${lost} ${failure}` : this.watcher ? failure : '');
      if (count === 0) window.removeEventListener('beforeunload', this.askToStay);
      this.pollLater();
    });
    return this.syncing;
  }

  pollLater() {
    clearTimeout(this.timer);
    if (!this.watcher && this.unsaved.size === 0) return;
    this.timer = setTimeout(async () => {
      // A tab that nobody sees would only run the other's jobs again.
      if (document.hidden && this.unsaved.size === 0 && !this.isBehind) return this.pollLater();
      await this.sync();
      return this.isBehind && !this.failure && this.watcher && this.watcher.changed();
    }, POLL_MILLISECONDS);
  }

  /** Sends the unsaved steps, and takes in the others' steps and hand edits, until there are no more. */
  async exchange() {
    /** @type {{name: string, id: string}[]} */
    let accepted = [];
    for (let more = false, again = true; again;) {
      /** @type {any} */
      const answer = await ask('sync', {
        project: this.folder,
        cursor: this.cursor,
        records: more ? [] : [...this.unsaved.values()].map((step) => JSON.stringify(step)),
        watched: this.watcher && !more ? Object.keys(this.watcher.readers) : [],
        accepted,
      });
      this.takeSteps(answer);
      accepted = answer.changed.map(this.takeHandEdit, this);
      const isNews = answer.alerts.length > 0 || (answer.outdated && !this.isOutdated);
      this.isOutdated = this.isOutdated || answer.outdated === true;
      // After an alert, a file that was set aside is to be written again.
      if (isNews && this.watcher) this.watcher.changed();
      if (answer.failure) throw new Error(answer.failure);
      again = answer.more || more || answer.afresh || accepted.length > 0;
      ({ more } = answer);
    }
  }

  /** @param {{afresh: boolean, records: Uint8Array, cursor: string}} answer */
  takeSteps({ afresh, records, cursor }) {
    // Whatever a damaged journal no longer has is saved again from here.
    if (afresh) [this.saved, this.unsaved] = [new Map(), new Map([...this.saved, ...this.unsaved])];
    const steps = new TextDecoder().decode(records).split('\n').slice(0, -1).map((line) => JSON.parse(line));
    for (const step of steps.filter(({ id }) => !this.saved.has(id))) {
      const own = this.unsaved.get(step.id);
      if (this.unsaved.delete(step.id)) this.stash.drop(step);
      else if (this.watcher && !this.saved.has(step.id)) this.tellOf(step);
      this.saved.set(step.id, this.saved.get(step.id) || own || step);
    }
    this.cursor = cursor;
    if (afresh || steps.length > 0) this.refresh();
  }

  /** @param {{name: string, id: string, was: any[] | null, now: any[], doubtful: string}} change */
  takeHandEdit({ name, id, was, now, doubtful }) {
    // A page that no longer watches cannot read it, and an id of no edit leaves it to the next.
    if (!this.watcher) return { name, id: '' };
    const isCutShort = (/** @type {string} */ whole) => whole.startsWith(doubtful) && whole[doubtful.length] !== '\n';
    if (doubtful && this.watcher.files().some((file) => file.name === name && isCutShort(file.text || ''))) {
      showAlert(`${this.file(name)} was cut short, so it is written again. A copy is kept beside it.`);
      return { name, id };
    }
    const edit = this.saved.has(id) || this.unsaved.has(id) ? undefined : this.watcher.readers[name](was, now);
    if (edit) {
      this.record({ id, edit, file: name });
      this.tellOf({ id, file: name });
    }
    return { name, id };
  }

  /** @param {import('./history.js').Step<Edit>} step One that was not made on this page. */
  tellOf({ file }) {
    if (file) {
      showAlert(`${file} held changes that were not in the history. They were read in as an edit, which Undo takes back.`);
    } else if (!this.hasMerged) {
      this.hasMerged = true;
      showAlert('This project is open in another tab too. The edits of both are merged, and Undo takes back the last of either.');
    }
  }
}
