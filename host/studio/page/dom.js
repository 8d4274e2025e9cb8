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
 */
export function shape(tag, attributes) {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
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
 * @param {(name: string) => void} choose
 */
export function choices(names, first, choose) {
  /** @param {string} name */
  const press = (name) => all.forEach((each) => each.setAttribute('aria-pressed', String(each.name === name)));
  const all = names.map((name) => button(name, () => {
    press(name);
    choose(name);
  }));
  press(first);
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
  return { input, show, label: element('label', {}, caption, input) };
}

/** @param {string} text */
export function hint(text) {
  return element('p', { className: 'hint' }, text);
}
