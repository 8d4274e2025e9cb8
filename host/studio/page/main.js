// The tabs, the files that each opens, and what they all have: undo, the command, and the export.

import { ask, inTurn, Superseded, whenFree } from './api.js';
import { byId, choices, element, hint } from './dom.js';
import { openHandles } from './handles.js';
import { openLake } from './lake.js';
import { openLattice } from './lattice.js';
import { showCommand, showNotes } from './messages.js';
import { openTransfer } from './transfer.js';

/**
 * @typedef {import('./project.js').View} View
 * @typedef {{needs: string[], takes: string[], open: (inputs: Record<string, string>) => Promise<View>}} Tab
 */

/** @type {Record<string, Tab>} */
const TABS = {
  Transfer: { needs: ['Source', 'Target'], takes: ['Poses', 'Clip'], open: openTransfer },
  Handles: { needs: ['Mesh'], takes: [], open: openHandles },
  Lattice: { needs: ['Mesh'], takes: [], open: openLattice },
  Lake: { needs: [], takes: [], open: openLake },
};
const DESK = 'pliant-studio/open.json';

/** @type {{version: number, tab: string, inputs: Record<string, string>, opened: string[]}} */
let desk = { version: 1, tab: 'Lake', inputs: {}, opened: [] };
/** @type {View | undefined} */
let view;

/** @param {View} of */
const exportOf = (of) => (of.words().length > 0 ? [...of.words(), '-o', of.project.file('result.glb')] : []);

/**
 * @param {string} id
 * @param {boolean} enabled
 */
const enable = (id, enabled) => byId(id).toggleAttribute('disabled', !enabled);

function showState() {
  showCommand(view ? exportOf(view) : []);
  enable('export', view !== undefined && view.words().length > 0);
  enable('undo', view !== undefined && view.project.done.length > 0);
  enable('redo', view !== undefined && view.project.undone.length > 0);
}

const update = whenFree(async () => {
  if (!view) return;
  await view.project.syncing;
  await view.update();
});

const openTab = whenFree(async () => {
  const { needs, takes, open } = TABS[desk.tab];
  if (view) {
    view.project.watch();
    view.viewers.forEach((viewer) => viewer.surface.release());
  }
  view = undefined;
  showState();
  showNotes();
  byId('panes').replaceChildren();
  byId('controls').replaceChildren();
  const fields = [...needs, ...takes].map((name) => {
    const input = element('input', { type: 'text', name, spellcheck: false, required: needs.includes(name) });
    input.value = desk.inputs[name] || '';
    input.placeholder = { Poses: 'The source’s own', Clip: 'The first' }[name] || 'A file in this folder';
    if (name !== 'Clip') input.setAttribute('list', 'files');
    input.oninput = () => { desk.inputs[name] = input.value; };
    return element('label', {}, name, input);
  });
  byId('inputs').replaceChildren(...fields, ...(fields.length > 0 ? [element('button', { name: 'Open' }, 'Open')] : []));
  // It is no work of the user's, so a full disk does not keep the files from opening.
  await ask('save', { files: [{ name: DESK, text: JSON.stringify(desk) }] }).catch(() => undefined);
  if (!needs.every((name) => desk.inputs[name])) return byId('controls').append(hint('Name the files, and open them.'));
  // A name that starts with a dash would be taken for an option.
  const inputs = [...needs, ...takes].map((name) => [name, (desk.inputs[name] || '').replace(/^-/, name === 'Clip' ? '-' : './-')]);
  view = await open(Object.fromEntries(inputs)).catch((error) => {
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
  return changed();
});

byId('undo').onclick = () => view && view.project.undo();
byId('redo').onclick = () => view && view.project.redo();
byId('export').onclick = () => inTurn(async () => {
  if (!view) return;
  const exported = view;
  await exported.update();
  const name = exported.project.file('result.glb');
  const result = await exported.project.run('run', () => ({ files: exported.files(), words: exportOf(exported), load: { name } }));
  showNotes({ warnings: [], remarks: [`wrote ${name}`] }, result);
  const href = URL.createObjectURL(new Blob([result.bytes], { type: 'model/gltf-binary' }));
  element('a', { href, download: `${desk.tab.toLowerCase()}.glb` }).click();
  URL.revokeObjectURL(href);
});
byId('inputs').onsubmit = (event) => {
  event.preventDefault();
  openTab();
};
document.onkeydown = (event) => {
  const typing = event.target instanceof HTMLInputElement && event.target.type === 'text';
  if (typing || !(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== 'z') return;
  event.preventDefault();
  byId(event.shiftKey ? 'redo' : 'undo').click();
};
document.onvisibilitychange = () => view && !document.hidden && view.project.sync();

inTurn(async () => {
  const { files, opened, desk: saved } = await ask('list', {});
  byId('files').replaceChildren(...files.map((/** @type {string} */ value) => element('option', { value })));
  if (saved && Object.keys(TABS).includes(saved.tab)) desk = saved;
  // Files that the command names take over once, and not at every reload.
  if (opened.length > 0 && JSON.stringify(opened) !== JSON.stringify(desk.opened)) {
    const [first, second, third] = opened;
    Object.assign(desk, { opened, tab: second ? 'Transfer' : 'Handles' });
    desk.inputs = { Source: first, Target: second, Poses: third, Mesh: second || first };
  }
  byId('tabs').append(choices(Object.keys(TABS), desk.tab, (tab) => {
    desk.tab = tab;
    openTab();
  }));
  openTab();
});
