// One kind of painted weight: what the history makes of it, and its file.

import { applyStroke } from './brush.js';

/** @typedef {{flag?: string, stroke?: import('./brush.js').Stroke | import('./brush.js').Typed}} Paint */

/** @param {number} weight */
const rounded = (weight) => Math.round(1e4 * weight) / 1e4;

export class PaintedWeights {
  /**
   * @param {import('./project.js').Project<any>} project
   * @param {string} flag
   * @param {number[]} defaults The weights that a vertex may start with.
   * @param {Float64Array} start
   */
  constructor(project, flag, defaults, start) {
    this.project = project;
    this.flag = flag;
    this.name = `${flag}.txt`;
    this.defaults = defaults;
    this.isPainted = project.folding(() => false, (painted, edit) => painted || edit.flag === flag);
    /** The array that it gives is its own. */
    this.values = this.from(start);
  }

  /**
   * A function that gives what the strokes make of these weights.
   * @param {Float64Array} start
   */
  from(start) {
    return this.project.folding(() => start.slice(),
      (weights, edit) => (edit.flag === this.flag ? applyStroke(weights, edit.stroke) : weights));
  }

  file() {
    return { name: this.name, text: this.isPainted() ? `${this.values().map(rounded).join('\n')}\n` : undefined };
  }

  /**
   * As a `Reader`. The pairing that gave a file its defaults is not known, so any of them counts as unchanged.
   * @param {number[] | null} was
   * @param {number[]} now
   * @returns {Paint | undefined}
   */
  read(was, now) {
    const fromDefault = (/** @type {number} */ weight) => this.from(new Float64Array(now.length).fill(weight))().map(rounded);
    /** @type {ArrayLike<number>[]} */
    const expected = was ? [was] : this.defaults.map(fromDefault);
    if (this.isPainted() && now.every((weight, v) => expected.some((weights) => weights[v] === weight))) return undefined;
    const vertices = [...now.keys()].filter((v) => expected.some((weights) => weights[v] !== now[v]));
    return vertices.length > 0 ? { flag: this.flag, stroke: { vertices, values: vertices.map((v) => now[v]) } } : undefined;
  }
}
