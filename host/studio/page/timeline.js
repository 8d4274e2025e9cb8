// The frame that is shown, and under it the result's measures at the times when they are worst.

import { button, element } from './dom.js';

/**
 * @typedef {{amount: number, shows: boolean, seconds: number, vertex: number | null}} Measure
 * @typedef {{kind: string, seconds: number[], amount: number, shows: boolean}} Unresolved
 * @typedef {{first: number, last: number, vertex: number | null, text: string}} Stop
 */

/** @type {Record<string, string>} By their keys in a report. */
const MEASURES = { inside: 'Hands inside the body', distorted: 'Stretched or crushed', floor: 'Off the floor', slide: 'Feet slide' };
/** @type {Record<string, string>} */
const UNRESOLVED = { floor: 'Sinking or hovering', overlap: 'A limb in the body', gap: 'A touch falls short' };

/** @param {number} share */
const percent = (share) => `${(100 * share).toFixed(1)}%`;

export class Timeline {
  /** @param {import('./stage.js').Stage} stage */
  constructor(stage) {
    this.stage = stage;
    /** @type {{vertex: number, frame: number, isAimed: boolean} | undefined} The place of the measure that was last clicked. */
    this.spot = undefined;
    stage.afterShow = () => this.showSpot();
    this.fps = 24;
    this.count = 1;
    this.playing = 0;
    this.input = element('input', { type: 'range', name: 'Frame', min: '0', max: '0', value: '0', ariaLabel: 'Frame' });
    this.input.oninput = () => this.go(this.frame);
    this.clock = element('span');
    this.play = button('Play', () => (this.playing ? this.pause() : this.start()));
    this.lanes = element('div', { className: 'lanes' });
    this.element = element('div', { className: 'timeline' },
      element('div', { className: 'lane' }, element('div', {}, this.play, this.clock), this.input), this.lanes);
  }

  get frame() {
    return this.input.valueAsNumber;
  }

  /** @param {import('./reel.js').Take} take */
  setLength({ count, fps }) {
    Object.assign(this, { count, fps });
    this.input.max = String(count - 1);
    this.showFrame(this.frame);
  }

  /** @param {{quality?: Record<string, Measure>, unresolved?: Unresolved[]}} report */
  setMeasures({ quality = {}, unresolved = [] }) {
    const measures = Object.entries(quality).map(([key, { amount, shows, seconds, vertex }]) => {
      const frame = Math.round(seconds * this.fps);
      const stops = amount > 0 ? [{ first: frame, last: frame, vertex, text: `Worst in frame ${frame}` }] : [];
      return this.lane(key, `${MEASURES[key]} ${percent(amount)}`, shows, stops);
    });
    const left = Object.entries(UNRESOLVED).flatMap(([key, text]) => {
      const runs = unresolved.filter(({ kind }) => kind === key).sort((a, b) => b.amount - a.amount);
      const stops = runs.map(({ seconds, amount }) => {
        const [first, last] = seconds.map((time) => Math.round(time * this.fps));
        return { first, last, vertex: null, text: `${percent(amount)} of the height, in frames ${first} to ${last}` };
      });
      return runs.length > 0 ? [this.lane(`unresolved-${key}`, `${text} ${percent(runs[0].amount)}`, runs[0].shows, stops)] : [];
    });
    this.spot = undefined;
    this.lanes.replaceChildren(...measures, ...left);
  }

  /**
   * @param {string} name
   * @param {string} text
   * @param {boolean} shows
   * @param {Stop[]} stops The worst first.
   */
  lane(name, text, shows, stops) {
    /** @param {Stop} stop */
    const visit = ({ first, last, vertex }) => {
      this.go(Math.round((first + last) / 2));
      this.spot = vertex === null ? undefined : { vertex, frame: this.frame, isAimed: false };
      if (!this.spot) this.stage.target.fit();
      this.stage.choose('Result');
    };
    const bars = stops.map((stop) => {
      const bar = element('button', { className: 'stop', title: stop.text, ariaLabel: stop.text, onclick: () => visit(stop) });
      const span = Math.max(this.count - 1, 1);
      Object.assign(bar.style, { left: percent(stop.first / span), width: percent((stop.last - stop.first) / span) });
      return bar;
    });
    const label = element('button', { name, disabled: stops.length === 0, onclick: () => visit(stops[0]) }, text);
    return element('div', { className: shows ? 'lane shows' : 'lane' }, label, element('div', { className: 'track' }, ...bars));
  }

  /** @param {number} frame */
  showFrame(frame) {
    this.input.valueAsNumber = frame;
    this.clock.textContent = `${this.frame} of ${this.count - 1}, ${(this.frame / this.fps).toFixed(2)} s`;
  }

  /** @param {number} frame */
  go(frame) {
    this.pause();
    this.showFrame(frame);
    this.stage.showMotion();
  }

  /** Rings it while its frame is shown, and aims at it once that has arrived. */
  showSpot() {
    const { spot, stage } = this;
    const [, reel] = stage.reels;
    if (!spot || spot.frame !== this.frame || stage.mode.name !== 'Result' || !reel || !reel.pose(spot.frame)) return;
    if (!spot.isAimed) stage.aimAt([spot.vertex], 0.4 * stage.target.camera.size);
    spot.isAimed = true;
    stage.target.marks = [{ at: stage.target.vertex(spot.vertex), color: '#e0342c40', chosen: true, radius: 22 }];
  }

  start() {
    const began = performance.now() - 1000 * this.frame / this.fps;
    const tick = () => {
      const frame = Math.floor((performance.now() - began) * this.fps / 1000) % this.count;
      if (frame !== this.frame) {
        this.showFrame(frame);
        this.stage.show();
      }
      if (this.element.isConnected && !this.stage.mode.atRest) this.playing = requestAnimationFrame(tick);
      else this.pause();
    };
    this.play.setAttribute('aria-pressed', 'true');
    this.play.textContent = 'Pause';
    this.stage.showMotion();
    tick();
  }

  pause() {
    cancelAnimationFrame(this.playing);
    this.playing = 0;
    this.play.setAttribute('aria-pressed', 'false');
    this.play.textContent = 'Play';
  }
}
