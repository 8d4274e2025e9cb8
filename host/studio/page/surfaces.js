// The views of a transfer between surfaces: its markers, its pairing, and painted weights.

import { applyStroke, beginStroke, colorsOf, paintOf } from './brush.js';
import { applied, changeOf } from './changes.js';
import { button, slider } from './dom.js';
import { Guide } from './guide.js';
import { MarkerTool } from './markers.js';
import { PaintedWeights } from './weights.js';

const UNPAIRED = 0xffffffff;

export class Surfaces {
  /**
   * @param {import('./stage.js').Stage} stage
   * @param {string[]} both The words that name the source and the target.
   * @param {() => string[]} parts The words that choose their parts.
   * @param {boolean} isShapes
   */
  constructor(stage, both, parts, isShapes) {
    const { project } = stage;
    this.project = project;
    this.both = both;
    this.parts = parts;
    /** @type {number[][] | undefined} The markers that are found unaided, once they have been asked for. */
    this.found = undefined;
    /** Whether the last transfer was refused for want of markers. */
    this.isRefused = false;
    // The first change has the markers that it starts from, as another release may find others.
    this.edited = project.folding(() => /** @type {number[][] | undefined} */ (undefined), (pairs, { markers: change }) => (
      change ? applied(pairs || change.start || [], change, String) : pairs));
    /** For each of the target's vertices, one of the source that it is paired with. */
    this.origins = new Uint32Array(stage.meshes[1].mirror.length);
    /** @type {string | undefined} What `origins` came from. */
    this.pairedFrom = undefined;
    this.rigidity = new PaintedWeights(project, 'rigidity', [0, 1], this.defaultRigidity());
    this.animation = new PaintedWeights(project, 'animation-weight', [1], new Float64Array(this.origins.length).fill(1));
    /** @type {Record<string, import('./project.js').Reader<any>>} */
    this.readers = { 'markers.txt': (was, now) => this.markerEdit(was, now) };
    for (const weights of [this.rigidity, this.animation]) this.readers[weights.name] = (was, now) => weights.read(was, now);

    const applies = () => stage.found.report.method === 'surface';
    this.guide = new Guide(stage, (pairs) => this.commit(this.pairs(), pairs));
    /** @type {import('./stage.js').Mode[]} */
    this.modes = [
      this.markerMode(stage, () => applies() || this.isRefused, () => isShapes || stage.found.report.face),
      this.pairingMode(stage, applies),
      brushMode(stage, applies, this.rigidity, 'Rigidity', 'Paint where the character should keep its shape. A value of 0 erases.',
        { color: [0.2, 0.42, 0.95], max: 20, step: 0.5, value: 5 }),
      brushMode(stage, applies, this.animation, 'Weight', 'Paint how much the character follows. A value of 0 frees it, and 1 erases.',
        { color: [0.25, 0.72, 0.36], max: 1, step: 0.05, value: 0 }),
    ];
  }

  pairs() {
    return this.edited() || this.found || [];
  }

  /** By default only unpaired skin is rigid. */
  defaultRigidity() {
    return Float64Array.from(this.origins, (origin) => (origin === UNPAIRED ? 1 : 0));
  }

  markerWords() {
    return this.edited() ? ['--markers', this.project.file('markers.txt')] : [];
  }

  words() {
    const painted = [this.rigidity, this.animation].filter((weights) => weights.isPainted());
    return [...this.markerWords(), ...painted.flatMap(({ flag, name }) => [`--${flag}`, this.project.file(name)])];
  }

  markerFiles() {
    return this.edited() || this.found ? [{ name: 'markers.txt', text: this.pairs().map((pair) => `${pair.join(' ')}\n`).join('') }] : [];
  }

  files() {
    return [...this.markerFiles(), this.rigidity.file(), this.animation.file()];
  }

  /**
   * @param {number[][] | null} before
   * @param {number[][]} after
   */
  markerEdit(before, after) {
    const change = changeOf(before || this.pairs(), after);
    return change && { markers: this.edited() ? change : { ...change, start: before || this.pairs() } };
  }

  /**
   * @param {number[][]} before
   * @param {number[][]} after
   */
  commit(before, after) {
    const edit = this.markerEdit(before, after);
    if (edit) this.project.add(edit);
  }

  /** Asks for the markers and the pairing, unless it has them. */
  async prepare() {
    const { project, both } = this;
    if (!this.found) {
      // Meshes with the same faces need no markers, and any other trouble shows in the transfer.
      const name = project.file('found.txt');
      const text = await project.run('run', () => ({ words: ['markers', ...both, '-o', name], load: { name } }))
        .then(({ bytes }) => new TextDecoder().decode(bytes), (error) => (error.isRefusal ? '' : Promise.reject(error)));
      this.found = text.split('\n').filter((line) => /^\d/.test(line)).map((line) => line.split(/\s+/, 2).map(Number));
    }
    const words = () => ['correspond', ...both, ...this.parts(), ...this.markerWords(), '-o', project.file('pairing.map')];
    const state = () => JSON.stringify([words(), this.pairs()]);
    if (this.pairedFrom === state()) return;
    let from;
    ({ origins: this.origins } = await project.run('run', () => {
      from = state();
      return { files: this.markerFiles(), words: words(), pairing: project.file('pairing.map') };
    }));
    this.pairedFrom = from;
    this.rigidity.values = this.rigidity.from(this.defaultRigidity());
  }

  /**
   * @param {import('./stage.js').Stage} stage
   * @param {() => boolean} applies
   * @param {() => boolean} isFace
   * @returns {import('./stage.js').Mode}
   */
  markerMode(stage, applies, isFace) {
    const { guide } = this;
    const tool = new MarkerTool(stage.viewers, stage.meshes, {
      pairs: () => this.pairs(),
      mirrored: () => stage.mirror.checked,
      commit: (before, after) => {
        this.commit(before, after);
        stage.show();
      },
    });
    const add = button('Add marker', () => {
      Object.assign(tool, { adding: !tool.adding, begun: [-1, -1] });
      stage.show();
    });
    const remove = button('Remove marker', () => tool.remove());
    return {
      name: 'Markers',
      hint: 'A number stands for the same place on both. Zoom in to see more of them, and drag one to move it. '
        + 'If many are wrong, guide the search by a few places.',
      applies,
      atRest: true,
      controls: [button('Guide by places', () => guide.ask(isFace())), add, remove, stage.mirrorLabel],
      show: () => {
        add.setAttribute('aria-pressed', String(tool.adding));
        add.disabled = remove.disabled = guide.isAsking;
        tool.chosen = Math.min(tool.chosen, this.pairs().length - 1);
        if (!guide.isAsking) tool.show();
        guide.show();
      },
      leave: () => guide.element.remove(),
      press: (side, place) => (guide.isAsking ? undefined : tool.press(side, place)),
      click: (side, place) => guide.isAsking && guide.click(side, place),
    };
  }

  /**
   * @param {import('./stage.js').Stage} stage
   * @param {() => boolean} applies
   * @returns {import('./stage.js').Mode}
   */
  pairingMode({ meshes, viewers: [{ camera }] }, applies) {
    const rest = meshes[0].positions;
    /** @param {number} origin */
    const colorOf = (origin) => [...[0, 1, 2].map((k) => (
      origin === UNPAIRED ? 0.25 : 0.6 + 0.38 * Math.sin(11 * (rest[3 * origin + k] - camera.middle[k]) / camera.size))), 1];
    return {
      name: 'Pairing',
      hint: 'Paired places have the same colour. Dark ones have no pair: they keep their shape, as hard parts do.',
      applies,
      atRest: true,
      controls: [],
      paint: (side) => paintOf(meshes[side].mirror.length, (v) => colorOf(side === 0 ? v : this.origins[v])),
    };
  }
}

/**
 * @param {import('./stage.js').Stage} stage
 * @param {() => boolean} applies
 * @param {PaintedWeights} weights
 * @param {string} name
 * @param {string} hint
 * @param {{color: number[], max: number, step: number, value: number}} brush
 * @returns {import('./stage.js').Mode}
 */
function brushMode(stage, applies, weights, name, hint, { color, ...range }) {
  const value = slider(`${name} to paint`, { min: 0, ...range });
  const radius = slider('Radius', { min: 0.01, max: 0.3, step: 0.01, value: 0.07 });
  /** @param {import('./brush.js').Stroke} [stroke] One that is under way. */
  const paint = (stroke) => colorsOf(stroke ? applyStroke(weights.values().slice(), stroke) : weights.values(), color);
  return {
    name,
    hint,
    applies,
    controls: [value.label, radius.label, stage.mirrorLabel],
    paint: (side) => (side === 1 ? paint() : undefined),
    press: (side, place) => (side === 0 ? undefined : beginStroke(stage.target, stage.meshes[1], place,
      { value: value.input.valueAsNumber, radius: radius.input.valueAsNumber, mirrored: stage.mirror.checked },
      {
        show: (stroke) => stage.target.surface.setPaint(paint(stroke)),
        commit: (stroke) => stage.project.add({ flag: weights.flag, stroke }),
      })),
  };
}
