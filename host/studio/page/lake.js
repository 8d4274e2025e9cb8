// A lake that drawings join. An edit is a stroke, as lists of x and of y, or a call to a place.

import { ask, inTurn, showError, showNotes } from './api.js';
import { Camera, distance } from './camera.js';
import { button, hint, shape } from './dom.js';
import { Project } from './project.js';
import { SLIP, Viewer } from './viewer.js';

/** @typedef {{stroke?: number[][], call?: number[]}} Edit */

/** The upper half of a fish, from its nose to the fork of its tail. */
const BACK = [[100, 0], [88, 30], [65, 62], [35, 85], [5, 88], [-25, 68], [-50, 38], [-64, 22], [-80, 48], [-100, 78], [-94, 30], [-90, 0]];

/** Fishes of three builds, which swim before anything is drawn. */
const NATIVES = [0.42, 0.28, 0.6].map((depth) => {
  const outline = [...BACK, ...BACK.slice(0, -1).reverse().map(([x, y]) => [x, -y])];
  return [outline.map(([x]) => x), outline.map(([, y]) => Math.round(depth * y))];
});

/** @returns {Promise<import('./project.js').View>} */
export async function openLake() {
  /** @type {Project<Edit>} */
  const project = await Project.open('lake', []);
  /** @param {Edit[]} edits */
  const commandOf = (edits) => {
    const strokes = [...NATIVES, ...edits.flatMap(({ stroke }) => (stroke ? [stroke] : []))];
    const target = edits.reduce((place, { call }) => call || place, /** @type {number[]} */ ([]));
    const name = project.file('drawings.ndjson');
    return {
      files: [{ name, text: strokes.map((stroke) => `${JSON.stringify({ drawing: [stroke] })}\n`).join('') }],
      words: ['creature', name, '--count', String(strokes.length), '--avoid', '--vary-colors',
        ...(target.length > 0 ? ['--target', ...target.map(String)] : []), '--frames', '96', '--bones', '12'],
    };
  };
  /** @param {Edit[]} edits */
  const request = (edits) => {
    const { files, words } = commandOf(edits);
    return { files, words: [...words, '-o', project.file('result.glb')] };
  };

  const viewer = new Viewer('', await ask('lake', request(project.done)), new Camera(0, 0.15));
  viewer.element.classList.add('water');
  /** The edits that the swimming lake has had. */
  let applied = JSON.stringify(project.done);
  /** It changes with the creatures, so that a frame of the lake before is not shown. */
  let era = 0;

  /** @param {import('./api.js').Mesh} mesh */
  function show(mesh) {
    ++era;
    const count = NATIVES.length + project.done.filter(({ stroke }) => stroke).length;
    Object.assign(viewer.camera, { centre: [0, 0, 0], size: 1.8 + 2 * Math.cbrt(count) });
    viewer.setMesh(mesh);
    showNotes(mesh.notes);
  }

  async function restart() {
    applied = JSON.stringify(project.done);
    show(await ask('lake', request(project.done)));
  }

  /** @param {Edit} edit It is kept only if the lake takes it. */
  const add = (edit) => inTurn(async () => {
    const mesh = await (edit.call ? ask('swim', { seconds: 0, call: edit.call }).then(() => undefined)
      : ask('lake', { ...request([...project.done, edit]), join: true })).catch(async (error) => {
      await ask('save', request(project.done));
      throw error;
    });
    applied = JSON.stringify([...project.done, edit]);
    project.add(edit);
    if (mesh) show(mesh);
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
          : { stroke: [0, 1].map((k) => places.map((place) => round(place[k]))) });
      },
      cancel: lift,
    };
  };

  await restart();
  swim().catch(showError);
  const controls = [
    hint('Draw the outline of a creature in one stroke. Click to call them all. The command plays this lake from its start.'),
    button('Let them roam', () => project.add({ call: [] })),
    button('From the start', () => inTurn(restart)),
  ];
  const update = async () => (applied === JSON.stringify(project.done) ? undefined : restart());
  return { project, viewers: [viewer], controls, words: () => commandOf(project.done).words, update };
}
