// The characters of a job side by side, what the job last found, and the views in which that is shown and corrected.

import { centroid, Orbit, pointOf } from './camera.js';
import { Setting } from './corrections.js';
import { button, choices, element, hint } from './dom.js';
import { baseOf } from './files.js';
import { Reel, REST } from './reel.js';
import { Viewer } from './viewer.js';

/**
 * @typedef {object} Mode
 * @property {string} name
 * @property {string} hint
 * @property {() => boolean} applies To what the job found.
 * @property {HTMLElement[]} controls
 * @property {boolean} [atRest]
 * @property {(side: number) => Float32Array | undefined} [paint]
 * @property {() => void} [show] Sets the viewers' marks, and its own controls.
 * @property {() => void} [leave]
 * @property {(side: number, place: number[]) => import('./gestures.js').Drag | undefined} [press]
 * @property {(side: number, place: number[]) => void} [click]
 */
/**
 * @typedef {object} Found
 * @property {any} report The target's entry in the job's report.
 * @property {[string, string, string, number][]} pairs A joint, its partner, and how far it turns towards a second one.
 * @property {Record<string, any[]>} features
 * @property {Uint32Array} bones Four for each vertex, with their weights.
 * @property {Float32Array} weights
 */

/** @type {Found} */
const NOTHING = { report: {}, pairs: [], features: {}, bones: new Uint32Array(), weights: new Float32Array() };

export class Stage {
  /**
   * @param {import('./project.js').Project<any>} project
   * @param {[string, import('./api.js').OpenMesh][]} characters The target is the last.
   */
  constructor(project, characters) {
    this.project = project;
    this.meshes = characters.map(([, mesh]) => mesh);
    this.orbit = new Orbit();
    this.viewers = characters.map(([name, mesh]) => new Viewer(baseOf(name), mesh, this.orbit));
    this.target = this.viewers[characters.length - 1];
    /** @type {(Reel | undefined)[]} */
    this.reels = characters.map(() => undefined);
    /** @type {Float64Array[]} As they are shown. */
    this.joints = characters.map(() => new Float64Array());
    this.found = NOTHING;
    /** @type {(side: number, reel: Reel) => import('./reel.js').Pose | undefined} What is shown where the view is not at rest. */
    this.poseOf = (_, reel) => reel.pose(REST);
    /** Whether poses walk about on a floor. */
    this.travels = false;
    /** @type {Mode[]} */
    this.modes = [];
    this.wanted = '';
    this.bar = element('div');
    this.help = hint('');
    this.panel = element('div', { className: 'controls' });
    /** @type {Mode | undefined} The one whose controls are shown. */
    this.shown = undefined;
    /** @type {() => void} Runs the job again. */
    this.update = () => undefined;
    /** @type {() => void} Adds to what a mode has shown. */
    this.afterShow = () => undefined;
    const askew = characters.filter(([, mesh]) => !mesh.symmetric).map(([name]) => baseOf(name));
    this.mirror = element('input', { type: 'checkbox', name: 'Mirror', checked: askew.length === 0 });
    this.mirrorLabel = element('label', { className: 'check' }, this.mirror,
      askew.length === 0 ? 'Mirror' : `Mirror, though ${askew[0]} is not symmetric`);
    this.viewers.forEach((viewer, side) => {
      viewer.peer = this.viewers[1 - side];
      viewer.press = (place) => this.mode.press && this.mode.press(side, place);
      viewer.click = (place) => this.mode.click && this.mode.click(side, place);
    });
  }

  get mode() {
    return this.modes.find((mode) => mode.name === this.wanted && mode.applies()) || this.modes[0];
  }

  get controls() {
    return [this.bar, this.help, this.panel];
  }

  /**
   * Lets the parts that a viewer shows be the only ones that the job takes for the character.
   * @param {number} side
   * @param {string} option
   */
  offerParts(side, option) {
    const viewer = this.viewers[side];
    const setting = new Setting(this.project, option);
    const shown = () => viewer.partNames().filter((name) => name && !viewer.hidden.has(name));
    viewer.parts.append(button('Use only these', () => setting.set(viewer.hidden.size > 0 ? shown() : [])));
    return setting;
  }

  /**
   * @param {number} side
   * @param {import('./reel.js').Take | undefined} take
   */
  setTake(side, take) {
    this.reels[side] = take && new Reel(take, { arrived: () => this.show(), lost: () => this.update() });
  }

  /** @param {Found} [found] */
  setFound(found = NOTHING) {
    this.found = found;
    this.choose(this.wanted);
  }

  /** Shows another pose, in the first mode if this one is at rest. */
  showMotion() {
    if (this.mode.atRest) this.choose(this.modes[0].name);
    else this.show();
  }

  /** @param {string} name Of a mode. */
  choose(name) {
    this.wanted = name;
    const names = this.modes.filter((mode) => mode.applies()).map((mode) => mode.name);
    this.bar.replaceChildren(choices(names, this.mode.name, (chosen) => this.choose(chosen)));
    this.show();
  }

  /** @param {number} side */
  bones(side) {
    const reel = this.reels[side];
    return reel && this.joints[side].length === 3 * reel.take.bones.length ? reel.take.bones : [];
  }

  /**
   * @param {number} side
   * @param {(joint: number) => number[] | undefined} at Where each joint is, if it is to be drawn.
   */
  drawBones(side, at = (joint) => pointOf(this.joints[side], joint)) {
    const viewer = this.viewers[side];
    const lines = this.bones(side).flatMap(({ parent }, joint) => {
      const [from, to] = [parent < 0 ? undefined : at(parent), at(joint)];
      return from && to ? [[from, to]] : [];
    });
    viewer.decorate = () => [viewer.path(lines, 'bone under'), viewer.path(lines, 'bone')];
  }

  /**
   * Looks closely at some of the target's vertices.
   * @param {number[]} vertices
   * @param {number} span
   */
  aimAt(vertices, span) {
    this.target.camera.aim(centroid(Float64Array.from(vertices.flatMap((v) => this.target.vertex(v)))), span);
    this.target.redraw();
  }

  show() {
    const { mode } = this;
    if (mode !== this.shown && this.shown && this.shown.leave) this.shown.leave();
    if (mode !== this.shown) this.panel.replaceChildren(...mode.controls);
    this.shown = mode;
    this.help.textContent = mode.hint;
    this.viewers.forEach((viewer, side) => {
      this.showPose(side);
      viewer.surface.setPaint(mode.paint && mode.paint(side));
      Object.assign(viewer, { marks: [], decorate: () => [] });
      if (viewer.positions.length === 0) this.drawBones(side);
      viewer.redraw();
    });
    if (mode.show) mode.show();
    this.afterShow();
  }

  /** @param {number} side It stays as it is until its frame has arrived. */
  showPose(side) {
    const [viewer, reel] = [this.viewers[side], this.reels[side]];
    const stored = { positions: viewer.mesh.positions, joints: new Float64Array() };
    const isBare = stored.positions.length === 0;
    const isPosed = reel !== undefined && !this.mode.atRest;
    const pose = !reel ? stored : isPosed ? this.poseOf(side, reel) : reel.take.bones.length > 0 ? reel.pose(isBare ? 0 : REST) : stored;
    // A skeleton with no mesh is measured by its first frame.
    const first = isBare && reel && viewer.rest.length === 0 ? reel.pose(0) : undefined;
    if (first) viewer.frame(first.joints);
    if (!pose || (isBare && viewer.rest.length === 0)) return;
    this.joints[side] = pose.joints;
    viewer.follow(this.travels && isPosed ? (isBare ? pose.joints : pose.positions) : undefined);
    viewer.show(pose.positions);
  }
}
