// Adding, moving and removing the markers between a source and a target. Side 0 is the source.

import { distance, pointOf } from './camera.js';
import { colorOf } from './dom.js';
import { SLIP } from './gestures.js';

/** @typedef {number[][]} Pairs */

export class MarkerTool {
  /**
   * @param {import('./viewer.js').Viewer[]} viewers
   * @param {import('./api.js').OpenMesh[]} meshes
   * @param {{pairs: () => Pairs, mirrored: () => boolean, commit: (before: Pairs, after: Pairs) => void}} owner
   */
  constructor(viewers, meshes, owner) {
    this.viewers = viewers;
    this.meshes = meshes;
    this.owner = owner;
    this.chosen = -1;
    /** Whether clicks place a new marker. */
    this.adding = false;
    /** The vertices of a marker that has been clicked on one side only. */
    this.begun = [-1, -1];
  }

  /** @param {Pairs} pairs */
  show(pairs = this.owner.pairs()) {
    this.viewers.forEach((viewer, side) => {
      viewer.marks = pairs.map(({ [side]: on }, m) => (
        { at: viewer.vertex(on), on, color: colorOf(m), number: String(m + 1), chosen: m === this.chosen }));
      if (this.begun[side] >= 0) viewer.marks.push({ at: viewer.vertex(this.begun[side]), color: 'white', chosen: true });
      viewer.redraw();
    });
  }

  /**
   * The marker that mirrors this one, or -1. One on the middle has none.
   * @param {number} marker
   * @param {number} side
   */
  partnerOf(marker, side) {
    const { positions, mirror } = this.meshes[side];
    const pairs = this.owner.pairs();
    const image = pointOf(positions, mirror[pairs[marker][side]]);
    const distances = pairs.map((pair) => distance(image, pointOf(positions, pair[side])));
    const nearest = distances.indexOf(Math.min(...distances, 0.04 * this.viewers[side].camera.size));
    return this.owner.mirrored() && nearest !== marker ? nearest : -1;
  }

  remove() {
    const gone = this.chosen < 0 ? [] : [this.chosen, this.partnerOf(this.chosen, 1)];
    this.chosen = -1;
    if (gone.length > 0) this.owner.commit(this.owner.pairs(), this.owner.pairs().filter((_, m) => !gone.includes(m)));
  }

  /**
   * @param {number} side
   * @param {number[]} start
   * @returns {import('./gestures.js').Drag | undefined}
   */
  press(side, start) {
    const viewer = this.viewers[side];
    const before = this.owner.pairs();
    if (this.adding) return this.begin(side, viewer.vertexNear(start));
    const marker = viewer.markAt(start);
    if (marker < 0) return undefined;
    const partner = this.partnerOf(marker, side);
    const pairs = before.map((pair) => [...pair]);
    this.chosen = marker;
    this.show();
    return {
      move: (place) => {
        const vertex = distance(place, start) > SLIP ? viewer.vertexAt(place) : -1;
        if (vertex < 0) return;
        pairs[marker][side] = vertex;
        if (partner >= 0) pairs[partner][side] = this.meshes[side].mirror[vertex];
        this.show(pairs);
      },
      end: () => pairs[marker][side] !== before[marker][side] && this.owner.commit(before, pairs),
      cancel: () => this.show(),
    };
  }

  /**
   * @param {number} side
   * @param {number} vertex
   * @returns {import('./gestures.js').Drag | undefined}
   */
  begin(side, vertex) {
    if (vertex < 0) return undefined;
    const set = (/** @type {number} */ to) => {
      this.begun[side] = to < 0 ? this.begun[side] : to;
      this.show();
    };
    set(vertex);
    return {
      move: (place) => set(this.viewers[side].vertexAt(place)),
      end: () => {
        if (this.begun.includes(-1)) return;
        this.adding = false;
        const pair = this.begun.splice(0, 2, -1, -1);
        const image = pair.map((v, k) => this.meshes[k].mirror[v]);
        const both = this.owner.mirrored() && image.every((v, k) => v !== pair[k]);
        this.chosen = this.owner.pairs().length;
        this.owner.commit(this.owner.pairs(), [...this.owner.pairs(), pair, ...(both ? [image] : [])]);
      },
      cancel: () => {
        this.begun[side] = -1;
        this.show();
      },
    };
  }
}
