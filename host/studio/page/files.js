// Choosing a tab's files: from a list of the folder's, or by dropping them on the page.

import { ask, inTurn, upload, whileBusy } from './api.js';
import { button, byId, element, hint } from './dom.js';
import { showAlert } from './messages.js';

/**
 * @typedef {object} Slot
 * @property {string} name Its key among the inputs.
 * @property {string} label
 * @property {string} asks What goes in it.
 * @property {boolean} [many]
 * @property {boolean} [optional]
 */
/** @typedef {(choices: Record<string, string[]>) => void} Choose By the slots' names. */

const MOST_LISTED = 400;

/** @param {string} path */
export const baseOf = (path) => path.replace(/^.*\//s, '');
/** @param {string} path */
export const stemOf = (path) => baseOf(path).replace(/\.[^.]*$/, '');
/** @param {string} path */
const folderOf = (path) => path.slice(0, -baseOf(path).length);

/** @param {string[]} files */
export function summaryOf(files) {
  return files.length > 1 ? `${baseOf(files[0])} and ${files.length - 1} more` : files.map(baseOf).join('');
}

/**
 * A capture and a character may be dropped together, but only an empty slot takes what was not dropped on it.
 * @param {string[]} files
 * @param {Slot} slot
 * @param {Slot[]} slots
 * @returns {Promise<Record<string, string[]>>}
 */
async function sorted(files, slot, slots) {
  const [motion, character] = slots;
  const other = slot === motion ? character : motion;
  if (files.length > 1 && motion.many && !slot.optional && !document.querySelector(`.filled[name=${other.name}]`)) {
    /** @type {{contents: import('./motion.js').Contents[]}} */
    const { contents } = await ask('contents', { names: files });
    const [meshes, clips] = [true, false].map((wanted) => files.filter((_, f) => contents[f].mesh === wanted));
    if (meshes.length === 1 && !contents.some(({ cache }) => cache)) return { [motion.name]: clips, [character.name]: meshes };
  }
  if (files.length > 1 && !slot.many) throw new Error(`${slot.label} takes one file. They were stored, so click it and choose one.`);
  return { [slot.name]: files };
}

/**
 * Stores files in the studio's folder, and gives them to a slot.
 * @param {Promise<{name: string, file: File}[]>} reading
 * @param {Slot} slot
 * @param {Slot[]} slots
 * @param {Choose} choose
 */
function receive(reading, slot, slots, choose) {
  inTurn(async () => {
    const { files } = await upload(await reading);
    if (files.length === 0) {
      showAlert('Those files were stored, but none is a mesh or a clip. A mesh finds the materials and textures that it lacked; '
        + 'to change those that it has, drop them together with it.');
    }
    choose(files.length === 0 ? {} : await sorted(files, slot, slots));
  });
}

/**
 * Each file of what was dropped, and of the folders in it.
 * @param {FileSystemEntry} entry
 * @returns {Promise<{name: string, file: File}[]>}
 */
async function filesIn(entry) {
  if (entry.name.startsWith('.')) return [];
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject));
    return [{ name: entry.fullPath.slice(1), file }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  for (const found = []; ;) {
    /** @type {FileSystemEntry[]} */
    const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (entries.length === 0) return found;
    for (const each of entries) found.push(...await filesIn(each));
  }
}

/**
 * Files go to the slot of the element that they are dropped on, or else to the one that is given.
 * @param {Slot[]} slots
 * @param {Slot | undefined} otherwise
 * @param {Choose} choose
 */
export function acceptDrops(slots, otherwise, choose) {
  /** @param {DragEvent} event */
  const zoneOf = (event) => (event.target instanceof Element ? event.target.closest('[data-slot]') : null);
  /** @param {Element | null} zone */
  const light = (zone) => document.querySelectorAll('[data-slot]').forEach((each) => each.classList.toggle('dropping', each === zone));
  document.ondragleave = () => light(null);
  document.ondragover = (event) => {
    event.preventDefault();
    light(zoneOf(event));
  };
  document.ondrop = (event) => {
    event.preventDefault();
    light(null);
    /** @type {HTMLDialogElement} */ (byId('picker')).close();
    const zone = zoneOf(event);
    const slot = slots.find(({ name }) => zone && zone.getAttribute('data-slot') === name) || otherwise;
    const entries = Array.from(event.dataTransfer ? event.dataTransfer.items : [], (item) => item.webkitGetAsEntry() || []).flat();
    if (slot && entries.length > 0) receive(Promise.all(entries.map(filesIn)).then((lists) => lists.flat()), slot, slots, choose);
  };
}

/**
 * Shows the list of the folder's files.
 * @param {Slot} slot
 * @param {Slot[]} slots
 * @param {string[]} current
 * @param {Choose} choose
 */
async function pick(slot, slots, current, choose) {
  /** @type {{files: string[]}} */
  const { files } = await ask('list', {});
  const dialog = /** @type {HTMLDialogElement} */ (byId('picker'));
  const ticked = new Set(current.filter((name) => files.includes(name)));
  /** @param {string[]} names */
  const finish = (names) => {
    dialog.close();
    choose({ [slot.name]: names });
  };
  const filter = element('input', { type: 'text', name: 'Filter', placeholder: 'Part of a name', ariaLabel: 'Filter', spellcheck: false });
  const list = element('div', { className: 'list' });
  /** @param {string} name */
  const rowOf = (name) => {
    const tick = element('input', { type: 'checkbox', checked: ticked.has(name), ariaLabel: name, hidden: !slot.many });
    tick.onchange = () => ticked[tick.checked ? 'add' : 'delete'](name);
    return element('div', {}, tick, element('button', { value: name, onclick: () => finish([name]) }, baseOf(name)));
  };
  const fill = () => {
    const found = files.filter((name) => name.toLowerCase().includes(filter.value.toLowerCase()));
    const listed = found.slice(0, MOST_LISTED);
    list.replaceChildren(...[...new Set(listed.map(folderOf))].sort().flatMap((folder) => {
      const all = found.filter((name) => folderOf(name) === folder);
      const whole = element('button', { value: folder, onclick: () => finish(all) }, `All ${all.length}`);
      whole.hidden = !slot.many || all.length < 2;
      return [element('h3', {}, folder || 'This folder', whole), ...listed.filter((name) => folderOf(name) === folder).map(rowOf)];
    }));
    if (found.length === 0) list.append(hint('There is no such mesh or clip in the studio’s folder.'));
    if (found.length > listed.length) list.append(hint(`${found.length - listed.length} more show as you type.`));
  };
  filter.oninput = fill;
  fill();
  const browse = element('input', { type: 'file', multiple: true, hidden: true });
  browse.onchange = () => {
    dialog.close();
    receive(Promise.resolve(Array.from(browse.files || [], (file) => ({ name: file.name, file }))), slot, slots, choose);
  };
  dialog.setAttribute('data-slot', slot.name);
  dialog.replaceChildren(element('h2', {}, slot.label), hint(slot.asks), filter, list, element('div', { className: 'choices' },
    browse, button('From this computer…', () => browse.click()),
    ...(slot.many ? [button('Open the ticked ones', () => finish(files.filter((name) => ticked.has(name))))] : []),
    ...(slot.optional ? [button('None', () => finish([]))] : []), button('Cancel', () => dialog.close())));
  dialog.showModal();
}

/**
 * A button that shows a slot's files, opens the list, and takes a drop.
 * @param {Slot} slot
 * @param {Slot[]} slots
 * @param {string[]} current
 * @param {Choose} choose
 */
export function slotButton(slot, slots, current, choose) {
  const made = element('button', { name: slot.name, className: 'slot', title: current.slice(0, 12).join('\n') },
    element('b', {}, slot.label), element('span', {}, summaryOf(current) || (slot.optional ? 'None' : 'Drop or choose…')),
    element('small', {}, slot.asks));
  made.classList.toggle('filled', current.length > 0);
  made.setAttribute('data-slot', slot.name);
  made.onclick = () => whileBusy(pick(slot, slots, current, choose));
  return made;
}
