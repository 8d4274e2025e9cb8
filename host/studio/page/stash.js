// The browser's copy of the steps that the studio has yet to save, which outlasts the page and the studio.

/** @typedef {import('./history.js').Step<any>} Step */

/**
 * The storage may be full or switched off. The page then still holds the steps, and says that they are not saved.
 * @template T
 * @param {(storage: Storage) => T} use
 */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

let serial = 0;

export class Stash {
  /** @param {string} place The project's absolute path, as other folders are served at the same address. */
  constructor(place) {
    this.prefix = `${place}\n`;
  }

  /** @param {Step} step */
  put(step) {
    serial = Math.max(serial + 1, Date.now());
    withStorage((storage) => storage.setItem(this.prefix + step.id, JSON.stringify({ serial, step })));
  }

  /** @param {Step} step */
  drop(step) {
    withStorage((storage) => storage.removeItem(this.prefix + step.id));
  }

  /** @returns {Step[]} */
  all() {
    const stashed = withStorage((storage) => Object.keys(storage).filter((key) => key.startsWith(this.prefix))
      .map((key) => JSON.parse(storage[key])));
    return (stashed || []).sort((a, b) => a.serial - b.serial).map(({ step }) => step);
  }
}
