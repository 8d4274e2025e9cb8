// A slider for each blendshape. They mix.

import { button, element, slider } from './dom.js';

export class ShapeSliders {
  /** @param {() => void} moved */
  constructor(moved) {
    this.moved = moved;
    /** @type {string[]} */
    this.names = [];
    /** @type {ReturnType<typeof slider>[]} */
    this.sliders = [];
    this.list = element('div', { className: 'list' });
    this.filter = element('input', { type: 'text', name: 'Shape', placeholder: 'Find a shape', ariaLabel: 'Find a shape' });
    this.filter.oninput = () => this.sliders.forEach(({ label }, s) => {
      label.hidden = !this.names[s].toLowerCase().includes(this.filter.value.toLowerCase());
    });
    const rest = button('All to 0', () => {
      this.sliders.forEach((each) => each.set(0));
      moved();
    });
    this.element = element('section', { className: 'shapes' }, element('div', { className: 'choices' }, this.filter, rest), this.list);
  }

  get weights() {
    return this.sliders.map(({ input }) => input.valueAsNumber);
  }

  /** @param {string[]} names */
  setNames(names) {
    if (JSON.stringify(names) === JSON.stringify(this.names)) return;
    this.names = names;
    this.sliders = names.map((name) => slider(name, { min: 0, max: 1, step: 0.01, value: 0 }, this.moved));
    this.list.replaceChildren(...this.sliders.map(({ label }) => label));
  }
}
