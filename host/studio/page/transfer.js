// Two characters side by side: their markers, their pairing, painted weights, and the result.

import { ask, loadText, showNotes } from './api.js';
import { applyStroke, beginStroke, colorsOf } from './brush.js';
import { button, choices, element, hint, slider } from './dom.js';
import { MarkerTool } from './markers.js';
import { Project } from './project.js';
import { Viewer } from './viewer.js';

/** @typedef {{pairs?: number[][], switches?: string[], flag?: string, stroke?: import('./brush.js').Stroke}} Edit */

const UNPAIRED = 0xffffffff;
const SWITCHES = { 'Match the rest poses': '--match-pose', 'Keep to the ground': '--ground' };

/** @type {Record<string, {flag: string, color: number[]} | undefined>} */
const BRUSHES = {
  Rigidity: { flag: 'rigidity', color: [0.2, 0.42, 0.95] },
  Weight: { flag: 'animation-weight', color: [0.25, 0.72, 0.36] },
};

/** @type {Record<string, string>} */
const HINTS = {
  Result: 'Drag to turn, scroll or pinch to zoom, and Shift-drag or use two fingers to pan.',
  Markers: 'Drag a marker to move it. For a new one, press Add marker, and click a place on each character.',
  Pairing: 'Paired places have the same colour. Dark ones have no pair.',
  Rigidity: 'Paint where the target should keep its shape. A value of 0 erases.',
  Weight: 'Paint how much the target follows the source. A value of 0 frees it, and 1 erases.',
};

/**
 * The colour of the source's place that each of these vertices stands for.
 * @param {Viewer} source
 * @param {Float64Array} rest
 * @param {Uint32Array} origins
 */
function placeColors({ camera }, rest, origins) {
  return new Float32Array(4 * origins.length).map((_, i) => {
    const [origin, k] = [origins[i >> 2], i % 4];
    if (k === 3) return 1;
    return origin === UNPAIRED ? 0.25 : 0.6 + 0.38 * Math.sin(11 * (rest[3 * origin + k] - camera.centre[k]) / camera.size);
  });
}

/**
 * @param {Record<string, string>} inputs
 * @returns {Promise<import('./project.js').View>}
 */
export async function openTransfer({ Source: source, Target: target, Poses: given, Clip: clip }) {
  const poses = given || source;
  /** @type {import('./api.js').OpenMesh[]} */
  const meshes = [await ask('mesh', { name: source }), await ask('mesh', { name: target })];
  const motion = await ask('frames', { name: poses, rest: source, clip });
  /** @type {Project<Edit>} */
  const project = await Project.open('transfer', [[source, meshes[0]], [target, meshes[1]]]);
  const viewers = [new Viewer(source, meshes[0]), new Viewer(target, meshes[1])];
  const both = ['--source', source, '--target', target];
  /** @type {Float64Array[]} */
  const frames = [motion.frames, new Float64Array()];
  const frameCount = motion.frames.length / meshes[0].positions.length;
  let mode = 'Result';
  let origins = new Uint32Array(meshes[1].mirror.length);
  /** @type {string | undefined} The markers that `origins` came from. */
  let pairedFrom;

  // Meshes with the same faces need no markers, and any other trouble shows in the transfer.
  const found = await ask('run', { words: ['markers', ...both, '-o', project.file('found.txt')] })
    .then(() => loadText(project.file('found.txt')), () => '')
    .then((text) => (text || '').split('\n').filter((line) => /^\d/.test(line)).map((line) => line.split(/\s+/, 2).map(Number)));
  const edited = () => project.done.reduce((pairs, edit) => edit.pairs || pairs, found);

  /** @param {string} flag */
  const strokesOf = (flag) => project.done.flatMap((edit) => (edit.flag === flag && edit.stroke ? [edit.stroke] : []));
  /** @param {string} flag They start as the defaults, by which only unpaired skin is rigid. */
  const weightsOf = (flag) => strokesOf(flag).reduce(applyStroke,
    Float64Array.from(origins, (origin) => (flag !== 'rigidity' || origin === UNPAIRED ? 1 : 0)));
  const painted = () => ['rigidity', 'animation-weight'].filter((flag) => strokesOf(flag).length > 0);
  const markerWords = () => (edited() === found ? [] : ['--markers', project.file('markers.txt')]);
  const switched = () => project.done.reduce((flags, edit) => edit.switches || flags, /** @type {string[]} */ ([]));
  const words = () => ['transfer', ...both, '--poses', poses, ...(clip ? ['--clip', clip] : []), ...switched(), ...markerWords(),
    ...painted().flatMap((flag) => [`--${flag}`, project.file(`${flag}.txt`)])];

  const askew = [source, target].filter((_, side) => !meshes[side].symmetric);
  const mirror = element('input', { type: 'checkbox', name: 'Mirror', checked: askew.length === 0 });
  const mirrorLabel = element('label', { className: 'check' }, mirror,
    askew.length === 0 ? 'Mirror' : `Mirror, though ${askew[0]} is not symmetric`);
  const switches = Object.entries(SWITCHES).map(([text, flag]) => {
    const input = element('input', { type: 'checkbox', name: flag.slice(2) });
    input.onchange = () => project.add({ switches: input.checked ? [...switched(), flag] : switched().filter((other) => other !== flag) });
    return { flag, input, label: element('label', { className: 'check' }, input, text) };
  });
  const markers = new MarkerTool(viewers, meshes, {
    pairs: edited,
    mirrored: () => mirror.checked,
    commit: (pairs) => {
      project.add({ pairs });
      markers.show();
    },
  });
  const frame = slider('Frame', { min: 0, max: frameCount - 1, step: 1, value: 0 }, () => show());
  const radius = slider('Radius', { min: 0.01, max: 0.3, step: 0.01, value: 0.07 });
  const values = {
    Rigidity: slider('Rigidity to paint', { min: 0, max: 20, step: 0.5, value: 5 }),
    Weight: slider('Weight to paint', { min: 0, max: 1, step: 0.05, value: 0 }),
  };
  const add = button('Add marker', () => {
    markers.adding = !markers.adding;
    markers.begun = [-1, -1];
    show();
  });
  const remove = button('Remove marker', () => markers.remove());
  const help = hint('');
  let playing = 0;
  const play = button('Play', () => {
    const began = performance.now() - 1000 * frame.input.valueAsNumber / motion.fps;
    const tick = () => {
      frame.input.valueAsNumber = Math.floor((performance.now() - began) * motion.fps / 1000) % frameCount;
      frame.show();
      show();
      playing = play.isConnected ? requestAnimationFrame(tick) : 0;
    };
    if (playing) cancelAnimationFrame(playing);
    playing = playing ? 0 : requestAnimationFrame(tick);
    play.setAttribute('aria-pressed', String(playing > 0));
  });

  /** @param {import('./brush.js').Stroke} [stroke] One that is under way. */
  function show(stroke) {
    const brush = BRUSHES[mode];
    const atRest = mode === 'Markers' || mode === 'Pairing';
    viewers.forEach((viewer, side) => {
      const { positions, colors, mirror: vertices } = meshes[side];
      const first = frame.input.valueAsNumber * positions.length;
      const posed = atRest || frames[side].length === 0 ? positions : frames[side].subarray(first, first + positions.length);
      const weights = brush && side === 1 && weightsOf(brush.flag);
      viewer.marks = [];
      viewer.show(posed, mode === 'Pairing' ? placeColors(viewers[0], meshes[0].positions, side === 1 ? origins : vertices.map((_, v) => v))
        : brush && weights ? colorsOf(stroke ? applyStroke(weights, stroke) : weights, brush.color) : colors);
    });
    if (mode === 'Markers') markers.show();
    help.textContent = HINTS[mode];
    frame.label.hidden = play.hidden = atRest;
    radius.label.hidden = !brush;
    add.setAttribute('aria-pressed', String(markers.adding));
    add.hidden = remove.hidden = mode !== 'Markers';
    mirrorLabel.hidden = !brush && remove.hidden;
    for (const [name, { label }] of Object.entries(values)) label.hidden = name !== mode;
    for (const { label } of switches) label.hidden = mode !== 'Result';
  }

  viewers.forEach((viewer, side) => {
    viewer.press = (place) => {
      const brush = BRUSHES[mode];
      if (!brush || side === 0) return mode === 'Markers' ? markers.press(side, place) : undefined;
      const value = values[/** @type {keyof typeof values} */ (mode)].input.valueAsNumber;
      return beginStroke(viewer, meshes[1], place, { value, radius: radius.input.valueAsNumber, mirrored: mirror.checked },
        { show, commit: (stroke) => project.add({ flag: brush.flag, stroke }) });
    };
  });

  async function update() {
    for (const { flag, input } of switches) input.checked = switched().includes(flag);
    markers.chosen = Math.min(markers.chosen, edited().length - 1);
    const text = edited().map((pair) => `${pair.join(' ')}\n`).join('');
    const listed = { name: project.file('markers.txt'), text };
    if (pairedFrom !== markerWords() + text) {
      const [map, from] = [project.file('pairing.map'), markerWords() + text];
      await ask('run', { files: [listed], words: ['correspond', ...both, ...markerWords(), '-o', map] });
      ({ origins } = await ask('pairing', { name: map }));
      pairedFrom = from;
    }
    const files = painted().map((flag) => ({
      name: project.file(`${flag}.txt`),
      text: `${weightsOf(flag).map((weight) => Math.round(1e4 * weight) / 1e4).join('\n')}\n`,
    }));
    const name = project.file('shown.npy');
    const result = await ask('run', { files, words: [...words(), '-o', name], frames: { name } });
    frames[1] = result.frames;
    showNotes(result.notes);
    show();
  }

  const modes = choices(Object.keys(HINTS), mode, (name) => {
    mode = name;
    show();
  });
  show();
  const controls = [modes, help, ...switches.map(({ label }) => label), values.Rigidity.label, values.Weight.label, radius.label,
    mirrorLabel, add, remove, frame.label, play];
  return { project, viewers, controls, words, update };
}
