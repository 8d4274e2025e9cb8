// The page's controls. Whatever is shown goes in as text, never as markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {(Node | string)[]} children
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {string[]} text
 */
export function shape(tag, attributes, ...text) {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  made.append(...text);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  return made;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} text
 * @param {() => void} onclick
 */
export function button(text, onclick) {
  return element('button', { type: 'button', name: text, onclick }, text);
}

/**
 * Buttons of which one is pressed.
 * @param {string[]} names
 * @param {string} first
 * @param {(name: string, number: number) => void} choose
 */
export function choices(names, first, choose) {
  /** @param {number} number */
  const press = (number) => all.forEach((each, its) => each.setAttribute('aria-pressed', String(its === number)));
  const all = names.map((name, number) => button(name, () => {
    press(number);
    choose(name, number);
  }));
  press(names.indexOf(first));
  return element('div', { className: 'choices' }, ...all);
}

/**
 * @param {string} name
 * @param {{min: number, max: number, step: number, value: number}} range
 * @param {() => void} [changed]
 */
export function slider(name, range, changed) {
  const input = element('input', { type: 'range', name });
  for (const [key, value] of Object.entries(range)) input.setAttribute(key, String(value));
  const caption = element('span');
  const show = () => caption.replaceChildren(`${name}: ${input.value}`);
  input.oninput = () => {
    show();
    if (changed) changed();
  };
  show();
  const set = (/** @type {number} */ value) => {
    input.valueAsNumber = value;
    show();
  };
  return { input, set, label: element('label', {}, caption, input) };
}

/**
 * @param {string} name
 * @param {boolean} checked
 * @param {(checked: boolean) => void} changed
 */
export function checkbox(name, checked, changed) {
  const input = element('input', { type: 'checkbox', name, checked });
  input.onchange = () => changed(input.checked);
  return { input, label: element('label', { className: 'check' }, input, name) };
}

/**
 * @param {string} name
 * @param {(value: string) => void} changed
 */
export function menu(name, changed) {
  const input = element('select', { name });
  input.onchange = () => changed(input.value);
  let filled = '';
  /**
   * It may be called for every frame, and leaves an open menu alone.
   * @param {string[][]} options Each is a value and its text.
   * @param {string} value
   */
  const fill = (options, value) => {
    if (JSON.stringify(options) !== filled) input.replaceChildren(...options.map(([own, text]) => element('option', { value: own }, text)));
    filled = JSON.stringify(options);
    if (input.value !== value) input.value = value;
  };
  return { input, fill, label: element('label', {}, element('span', {}, name), input) };
}

/** @param {number} number Neighbours get colours that are far apart. */
export function colorOf(number) {
  return `hsl(${137.5 * number}, 75%, 42%)`;
}

/** @param {string} text */
export function hint(text) {
  return element('p', { className: 'hint' }, text);
}
