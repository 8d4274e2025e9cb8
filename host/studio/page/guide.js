// Asks for a few named places on both characters, one at a time. They guide the search for the other markers.

import { button, colorOf, element } from './dom.js';

const FACE = ['the tip of the nose', 'the outer corner of its left eye', 'the outer corner of its right eye',
  'the left corner of its mouth', 'the right corner of its mouth'];
const BODY = ['the front of the head', 'the tip of its left hand or front foot', 'the tip of its right hand or front foot',
  'the tip of its left hind foot', 'the tip of its right hind foot'];

export class Guide {
  /**
   * @param {import('./stage.js').Stage} stage
   * @param {(pairs: number[][]) => void} finish
   */
  constructor(stage, finish) {
    this.stage = stage;
    this.finish = finish;
    /** @type {string[]} None while it is not asking. */
    this.places = [];
    /** @type {number[]} The source's vertex and then the target's, for each place so far; -1 where one was skipped. */
    this.clicks = [];
    this.question = element('p', { id: 'question' });
    this.element = element('div', { className: 'guide' }, this.question, element('div', { className: 'choices' },
      button('Back', () => this.go(this.clicks.slice(0, -1))),
      button('Skip', () => this.go([...this.clicks.slice(0, 2 * this.step), -1, -1])),
      button('Stop', () => this.start([]))));
  }

  get isAsking() {
    return this.places.length > 0;
  }

  get step() {
    return this.clicks.length >> 1;
  }

  /** @param {boolean} isFace */
  ask(isFace) {
    this.start(isFace ? FACE : BODY);
  }

  /** @param {string[]} places */
  start(places) {
    Object.assign(this, { places, clicks: [] });
    this.stage.show();
  }

  /** @param {number[]} clicks */
  go(clicks) {
    this.clicks = clicks;
    if (this.step < this.places.length) return this.stage.show();
    const pairs = this.places.map((_, p) => clicks.slice(2 * p, 2 * p + 2)).filter((pair) => !pair.includes(-1));
    if (pairs.length > 0) this.finish(pairs);
    return this.start([]);
  }

  /**
   * @param {number} side
   * @param {number[]} place
   */
  click(side, place) {
    const vertex = side === this.clicks.length % 2 ? this.stage.viewers[side].vertexNear(place) : -1;
    if (vertex >= 0) this.go([...this.clicks, vertex]);
  }

  show() {
    this.element.hidden = !this.isAsking;
    if (!this.isAsking) return;
    const asked = this.stage.viewers[this.clicks.length % 2];
    this.question.replaceChildren(`${this.step + 1} of ${this.places.length}: on ${asked.caption.textContent}, click `,
      element('b', {}, this.places[this.step]), '.');
    asked.overlay.before(this.element);
    this.stage.viewers.forEach((viewer, side) => {
      viewer.marks = this.clicks.flatMap((on, c) => (
        c % 2 === side && on >= 0 ? [{ at: viewer.vertex(on), color: colorOf(c >> 1), number: String((c >> 1) + 1), chosen: true }] : []));
    });
  }
}
