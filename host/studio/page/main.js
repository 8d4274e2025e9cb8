// The tabs, the files that each opens, and what they all have: undo, the command, and the export.

import { ask, inTurn, Superseded, whenFree } from './api.js';
import { byId, choices, element, menu } from './dom.js';
import { commandOf, exportResult, exportsOf } from './export.js';
import { acceptDrops, slotButton } from './files.js';
import { openHandles } from './handles.js';
import { openLake } from './lake.js';
import { openLattice } from './lattice.js';
import { showCommand, showNotes } from './messages.js';
import { openRig } from './rig.js';
import { openTransfer } from './transfer.js';

/**
 * @typedef {object} Inputs What a tab is opened with.
 * @property {(slot: string) => string[]} files
 * @property {(key: string) => string | undefined} word
 * @property {(key: string, word: string) => void} remember
 * @property {(key: string, word: string) => void} reopenWith
 */
/**
 * @typedef {import('./project.js').View} View
 * @typedef {{slots: import('./files.js').Slot[], open: (inputs: Inputs) => Promise<View>}} Tab
 */

const MESH = { name: 'Mesh', label: 'Mesh', asks: 'Any mesh: GLB, FBX, OBJ, PLY and more' };

/** @type {Record<string, Tab>} */
const TABS = {
  Transfer: {
    slots: [
      { name: 'Poses', label: 'Motion', many: true, asks: 'Motion captures, animated characters, or a folder of face shapes' },
      { name: 'Target', label: 'Character', asks: 'The one that is to move, with or without a rig' },
      { name: 'Source', label: 'Source at rest', optional: true, asks: 'The mesh that the motion is for, if its files lack it' },
    ],
    open: openTransfer,
  },
  Rig: {
    slots: [
      { name: 'Target', label: 'Character', asks: 'A person or a beast that stands with its limbs apart' },
      { name: 'Like', label: 'Skeleton', optional: true, asks: 'A rig or a capture whose joints it gets, in place of the built-in ones' },
    ],
    open: openRig,
  },
  Handles: { slots: [MESH], open: openHandles },
  Lattice: { slots: [MESH], open: openLattice },
  Lake: { slots: [], open: openLake },
};
const DESK = 'pliant-studio/open.json';

/** @type {{version: number, tab: string, inputs: Record<string, string | string[] | undefined>, opened: string[]}} */
let desk = { version: 1, tab: 'Transfer', inputs: {}, opened: [] };
/** @type {View | undefined} */
let view;
/** @type {import('./export.js').Format[]} */
let formats = [];
const format = menu('Format', () => showState());

// It is no work of the user's, so a full disk does not keep the files from opening.
const saveDesk = () => ask('save', { files: [{ name: DESK, text: JSON.stringify(desk) }] }).catch(() => undefined);

/** @type {Inputs} */
const inputs = {
  files: (slot) => {
    // A source with no other motion plays its own. A name that starts with a dash would be taken for an option.
    const own = [desk.inputs[slot] || []].flat().map((name) => name.replace(/^-/, './-'));
    return slot === 'Poses' && own.length === 0 ? inputs.files('Source') : own;
  },
  word: (key) => [desk.inputs[key] || []].flat()[0],
  remember: (key, word) => {
    desk.inputs[key] = word;
    inTurn(saveDesk);
  },
  reopenWith: (key, word) => {
    desk.inputs[key] = word;
    openTab();
  },
};

/** @type {import('./files.js').Choose} */
function choose(chosen) {
  // What was said of another motion does not hold for this one. A source that was chosen ahead of it is for it.
  if (chosen.Poses) Object.assign(desk.inputs, { Clip: '', Carry: '' }, desk.inputs.Poses ? { Source: '' } : {});
  Object.assign(desk.inputs, chosen);
  openTab();
}

/**
 * @param {string} id
 * @param {boolean} enabled
 */
const enable = (id, enabled) => byId(id).toggleAttribute('disabled', !enabled);

function chosenExport() {
  const all = view ? exportsOf(formats, view.holds()) : [];
  const chosen = all.find(({ label }) => label === format.input.value) || all[0];
  format.fill(all.map(({ label }) => [label, label]), chosen ? chosen.label : '');
  return chosen;
}

function showState() {
  const chosen = chosenExport();
  showCommand(view ? commandOf(view, chosen) : []);
  format.label.hidden = !view;
  enable('export', view !== undefined && view.words().length > 0);
  enable('undo', view !== undefined && view.project.done.length > 0);
  enable('redo', view !== undefined && view.project.undone.length > 0);
}

const update = whenFree(async () => {
  if (!view) return;
  await view.project.syncing;
  await view.update().finally(showState);
});

const openTab = whenFree(async () => {
  const { slots, open } = TABS[desk.tab];
  if (view) {
    view.project.watch();
    view.viewers.forEach((viewer) => viewer.surface.release());
  }
  view = undefined;
  showState();
  showNotes();
  const buttons = (/** @type {import('./files.js').Slot[]} */ some) => some
    .map((slot) => slotButton(slot, slots, inputs.files(slot.name), choose));
  const needed = slots.filter(({ optional }) => !optional);
  const missing = needed.find(({ name }) => inputs.files(name).length === 0);
  acceptDrops(slots, missing || needed[needed.length - 1], choose);
  byId('inputs').replaceChildren(...buttons(slots));
  byId('panes').replaceChildren(...buttons(needed));
  for (const id of ['controls', 'foot']) byId(id).replaceChildren();
  await saveDesk();
  if (missing) return;
  view = await open(inputs).catch((error) => {
    if (error instanceof Superseded) openTab();
    throw error;
  });
  const { project, readers, files } = view;
  const changed = () => {
    showState();
    (project.isOutdated ? openTab : update)();
  };
  project.watch({ readers, files, changed });
  byId('panes').replaceChildren(...view.viewers.map((viewer) => viewer.element));
  byId('controls').replaceChildren(element('div', { className: 'controls' }, ...view.controls));
  if (view.foot) byId('foot').append(view.foot);
  changed();
});

byId('undo').onclick = () => view && view.project.undo();
byId('redo').onclick = () => view && view.project.redo();
byId('export').before(format.label);
byId('export').onclick = () => inTurn(async () => view && exportResult(view, chosenExport()));
document.onkeydown = (event) => {
  const typing = event.target instanceof HTMLInputElement && event.target.type === 'text';
  if (typing || !(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== 'z') return;
  event.preventDefault();
  byId(event.shiftKey ? 'redo' : 'undo').click();
};
document.onvisibilitychange = () => view && !document.hidden && view.project.sync();

inTurn(async () => {
  const { opened, desk: saved, formats: listed } = await ask('list', {});
  formats = listed;
  if (saved && Object.keys(TABS).includes(saved.tab)) desk = saved;
  // Files that the command names take over once, and not at every reload.
  if (opened.length > 0 && JSON.stringify(opened) !== JSON.stringify(desk.opened)) {
    const [first, second, third] = opened;
    Object.assign(desk, { opened, tab: second ? 'Transfer' : 'Handles' });
    const motion = third ? { Source: first, Poses: third } : { Poses: second && first };
    desk.inputs = { ...motion, Target: second || first, Mesh: second || first };
  }
  byId('tabs').append(choices(Object.keys(TABS), desk.tab, (tab) => {
    desk.tab = tab;
    openTab();
  }));
  openTab();
});
