// A lake that drawings join. A drawing is a list of strokes, and a stroke a list of x and a list of y.

import { ask, inTurn } from './api.js';
import { distance, Orbit } from './camera.js';
import { applied, changeOf } from './changes.js';
import { button, hint, shape } from './dom.js';
import { SLIP } from './gestures.js';
import { showError, showNotes } from './messages.js';
import { Project } from './project.js';
import { Viewer } from './viewer.js';

/**
 * @typedef {{drawings?: import('./changes.js').Change<number[][][]>, call?: number[]}} Edit
 * @typedef {{drawings: number[][][][], target: number[]}} Lake
 */

/** The upper half of a fish, from its nose to the fork of its tail. */
const BACK = [[100, 0], [88, 30], [65, 62], [35, 85], [5, 88], [-25, 68], [-50, 38], [-64, 22], [-80, 48], [-100, 78], [-94, 30], [-90, 0]];

/** Fishes of three builds, which swim before anything is drawn. */
const NATIVES = [0.42, 0.28, 0.6].map((depth) => {
  const outline = [...BACK, ...BACK.slice(0, -1).reverse().map(([x, y]) => [x, -y])];
  return [[outline.map(([x]) => x), outline.map(([, y]) => Math.round(depth * y))]];
});

const NOTHING = { positions: new Float64Array(), twins: new Uint32Array(), triangles: new Uint32Array(), tints: new Uint8Array(),
  uvs: new Float32Array(), runs: [], unshown: [], warnings: [], remarks: [] };

/**
 * @param {Lake} lake
 * @param {Edit} edit
 * @returns {Lake}
 */
const after = (lake, edit) => ({ drawings: applied(lake.drawings, edit.drawings), target: edit.call || lake.target });

/** @returns {Promise<import('./project.js').View>} */
export async function openLake() {
  /** @type {Project<Edit>} */
  const project = await Project.open('lake', []);
  const edited = project.folding(() => /** @type {Lake} */ ({ drawings: NATIVES, target: [] }), after);
  const files = (lake = edited()) => [
    { name: 'drawings.ndjson', text: lake.drawings.map((drawing) => `${JSON.stringify({ drawing })}\n`).join('') }];
  const words = ({ drawings, target } = edited()) => ['creature', project.file('drawings.ndjson'), '--count', String(drawings.length),
    '--avoid', '--vary-colors', ...(target.length > 0 ? ['--target', ...target.map(String)] : []), '--frames', '96', '--bones', '12'];

  /** @type {import('./project.js').Reader<Edit>} */
  function readDrawings(was, now) {
    const drawings = changeOf(was || edited().drawings, now);
    return drawings && { drawings };
  }

  const viewer = new Viewer('', NOTHING, new Orbit(0, 0.15));
  viewer.tools.hidden = true;
  viewer.element.classList.add('water');
  /** @type {Lake | undefined} The one that swims. */
  let swimming;
  const isCurrent = () => JSON.stringify(swimming) === JSON.stringify(edited());
  /** It changes with the creatures, so that a frame of the lake before is not shown. */
  let era = 0;

  const save = () => project.run('run', () => ({ files: files() }));

  /** @param {Edit} [drawn] It joins the creatures that swim. Without it, they all start afresh. */
  async function stock(drawn) {
    let lake = edited();
    const mesh = await project.run('lake', () => {
      lake = drawn ? after(edited(), drawn) : edited();
      const join = drawn && isCurrent() ? true : undefined;
      return { files: files(lake), words: [...words(lake), '-o', project.file('result.glb')], join };
    });
    swimming = lake;
    Object.assign(viewer.camera, { centre: [0, 0, 0], size: 1.8 + 2 * Math.cbrt(lake.drawings.length) });
    viewer.setMesh(mesh);
    showNotes(mesh);
    if (era++ === 0) swim().catch(showError);
  }

  /** @param {Edit} edit */
  async function call(edit) {
    await ask('swim', { seconds: 0, call: edit.call });
    swimming = swimming && after(swimming, edit);
  }

  /** @param {Edit} edit It is kept unless the lake refuses it. */
  const add = (edit) => inTurn(async () => {
    const error = await (edit.call ? call(edit) : stock(edit)).catch((thrown) => thrown);
    if (error && error.isRefusal) await save();
    else project.add(edit);
    if (error) throw error;
  });

  async function swim() {
    for (let before = performance.now(); !viewer.surface.gl.isContextLost();) {
      const now = await new Promise(requestAnimationFrame);
      const [asked, seconds] = [era, Math.max(0, Math.min((now - before) / 1000, 0.25))];
      before = now;
      const { positions } = await ask('swim', { seconds });
      if (asked === era && positions.length === viewer.positions.length) viewer.show(positions);
    }
  }

  viewer.press = (start) => {
    const places = [start];
    const lift = () => { viewer.decorate = () => []; };
    viewer.decorate = () => [shape('polyline', { points: places.join(' '), class: 'pen' })];
    return {
      move: (place) => places.push(place),
      end: () => {
        lift();
        const round = (/** @type {number} */ value) => Math.round(100 * value) / 100;
        add(places.every((place) => distance(place, start) < 3 * SLIP)
          ? { call: viewer.camera.unproject([...start, 0]).map(round) }
          : { drawings: { drop: [], put: [[[0, 1].map((k) => places.map((place) => round(place[k])))]] } });
      },
      cancel: lift,
    };
  };

  const controls = [
    hint('Draw the outline of a creature in one stroke. Click to call them all. The command plays this lake from its start.'),
    button('Let them roam', () => project.add({ call: [] })),
    button('From the start', () => inTurn(() => stock())),
  ];
  const update = async () => (isCurrent() ? save() : stock());
  const holds = () => ({ target: 'lake', kind: /** @type {const} */ ('bones') });
  return { project, readers: { 'drawings.ndjson': readDrawings }, files, viewers: [viewer], controls, words, holds, update };
}
