// All that the page says. Over the view: what befell the user's work. At its foot: how the last job went.

import { inPageWords } from './advice.js';
import { button, byId, element } from './dom.js';

/** @param {unknown} error */
export function showError(error) {
  byId('error').textContent = inPageWords(error instanceof Error ? error.message : String(error));
}

/**
 * Warnings stand out, and remarks are folded away.
 * @param {{warnings: string[], remarks: string[]}[]} answers
 */
export function showNotes(...answers) {
  for (const kind of /** @type {const} */ (['warnings', 'remarks'])) {
    const notes = new Set(answers.flatMap((answer) => answer[kind].map(inPageWords)));
    byId(kind).replaceChildren(...[...notes].map((note) => element('li', {}, note)));
  }
  const count = byId('remarks').childElementCount;
  byId('details').hidden = count === 0;
  byId('summary').textContent = count === 1 ? '1 remark' : `${count} remarks`;
}

/** @param {string[]} words */
export function showCommand(words) {
  const quoted = words.map((word) => (/^[\w./+=-]+$/.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`));
  byId('command').textContent = words.length > 0 ? ['pliant', ...quoted].join(' ') : '';
}

/**
 * It stays until it is dismissed.
 * @param {string} text
 */
export function showAlert(text) {
  if ([...byId('alerts').querySelectorAll('span')].some((shown) => shown.textContent === text)) return;
  const item = element('li', {}, element('span', {}, text));
  item.append(button('Dismiss', () => item.remove()));
  byId('alerts').append(item);
}

/** @type {Map<object, string>} */
const troubles = new Map();

/**
 * Says why a project cannot be saved, until it is called with no text.
 * @param {object} project
 * @param {string} text
 */
export function showTrouble(project, text) {
  troubles.set(project, text);
  if (!text) troubles.delete(project);
  const all = [...new Set(troubles.values())].join(' ');
  if (byId('trouble').textContent !== all) byId('trouble').textContent = all;
}
