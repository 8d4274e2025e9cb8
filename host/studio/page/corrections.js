// What a user has changed of what a job finds: the rows that the history leaves, and the option that says so.

import { applied, changeOf } from './changes.js';

/** A list of corrections, and its JSON file. A new row takes the place of one with the same key. */
export class Corrections {
  /**
   * @param {import('./project.js').Project<any>} project
   * @param {string} flag
   * @param {(row: any[]) => string} keyOf
   * @param {(rows: any[][]) => object} jsonOf
   */
  constructor(project, flag, keyOf, jsonOf) {
    this.project = project;
    this.flag = flag;
    this.name = `${flag}.json`;
    this.jsonOf = jsonOf;
    this.rows = project.folding(() => /** @type {any[][]} */ ([]), (rows, edit) => applied(rows, edit[flag], keyOf));
  }

  /**
   * @param {any[][]} put
   * @param {any[][]} drop
   */
  change(put, drop = []) {
    if (put.length + drop.length > 0) this.project.add({ [this.flag]: { drop, put } });
  }

  file() {
    const text = this.rows().length > 0 ? `${JSON.stringify({ version: 1, ...this.jsonOf(this.rows()) }, null, 2)}\n` : undefined;
    return { name: this.name, text };
  }

  words() {
    return this.rows().length > 0 ? [`--${this.flag}`, this.project.file(this.name)] : [];
  }

  /**
   * As a `Reader`.
   * @param {any[] | null} was
   * @param {any[]} now
   */
  read(was, now) {
    const change = changeOf(was || this.rows(), now);
    return change && { [this.flag]: change };
  }
}

/** An option with values, which is left out while it has none. */
export class Setting {
  /**
   * @param {import('./project.js').Project<any>} project
   * @param {string} option
   */
  constructor(project, option) {
    this.project = project;
    this.option = option;
    this.values = project.folding(() => /** @type {string[]} */ ([]), (values, edit) => (edit.option === option ? edit.values : values));
  }

  /** @param {string[]} values */
  set(values) {
    if (String(values) !== String(this.values())) this.project.add({ option: this.option, values });
  }

  words() {
    return this.values().map((value) => `--${this.option}=${value}`);
  }
}
