// The frames of a take that the studio holds. They are fetched a stretch at a time, as they are wanted.

import { ask, whileBusy } from './api.js';

/**
 * @typedef {{name: string, parent: number}} Bone
 * @typedef {{id: number, count: number, fps: number, vertices: number, names: string[], bones: Bone[]}} Take
 * @typedef {{positions: Float64Array, joints: Float64Array}} Pose
 */

const STRETCH_POINTS = 200000;
const MOST_STRETCHES = 160;

/** In place of a frame's number. */
export const REST = -1;

export class Reel {
  /**
   * @param {Take} take
   * @param {{arrived: () => void, lost: () => void}} owner It is lost once the studio has let the take go.
   */
  constructor(take, owner) {
    this.take = take;
    this.owner = owner;
    this.points = take.vertices + take.bones.length;
    this.length = Math.ceil(STRETCH_POINTS / this.points);
    /** @type {Map<number, {origin: number[], offsets: Float32Array} | undefined>} Undefined while it is on its way. */
    this.stretches = new Map();
    this.isLost = false;
  }

  /**
   * Undefined until it has arrived.
   * @param {number} frame
   * @returns {Pose | undefined}
   */
  pose(frame) {
    const wanted = Math.min(frame, this.take.count - 1);
    const number = Math.floor(wanted / this.length);
    if (!this.stretches.has(number)) whileBusy(this.fetch(number).then(this.owner.arrived));
    const stretch = this.stretches.get(number);
    if (!stretch) return undefined;
    const next = (number + 1) * this.length < this.take.count ? number + 1 : 0;
    if (!this.stretches.has(next)) whileBusy(this.fetch(next).then(this.owner.arrived));
    const first = frame === REST ? 0 : 3 * this.points * (wanted % this.length);
    const all = new Float64Array(3 * this.points).map((_, i) => stretch.origin[i % 3] + stretch.offsets[first + i]);
    return { positions: all.subarray(0, 3 * this.take.vertices), joints: all.subarray(3 * this.take.vertices) };
  }

  /**
   * Its frames as blendshapes of a mesh. Undefined until they have arrived.
   * @param {Float64Array} rest
   * @param {number[]} weights
   * @returns {Pose | undefined}
   */
  mix(rest, weights) {
    const positions = rest.slice();
    const shapes = weights.flatMap((weight, frame) => (weight === 0 ? [] : [{ weight, pose: this.pose(frame) }]));
    for (const { weight, pose } of shapes) {
      if (!pose) return undefined;
      for (let i = 0; i < rest.length; ++i) positions[i] += weight * (pose.positions[i] - rest[i]);
    }
    return { positions, joints: new Float64Array() };
  }

  /** @param {number} number Of a stretch. */
  async fetch(number) {
    this.stretches.set(number, undefined);
    const frames = number === REST ? {} : { first: number * this.length, count: this.length };
    const answer = await ask('play', { take: this.take.id, ...frames });
    if (answer.gone && !this.isLost) this.owner.lost();
    this.isLost = answer.gone;
    if (answer.gone) return;
    this.stretches.set(number, answer);
    // The oldest go first, but the rest pose stays.
    const kept = [...this.stretches.keys()].filter((key) => key !== REST);
    for (const old of kept.slice(0, -MOST_STRETCHES)) this.stretches.delete(old);
  }
}
