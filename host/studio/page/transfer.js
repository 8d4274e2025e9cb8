// Two characters side by side: their markers, their pairing, painted weights, and the result.

import { ask } from './api.js';
import { applyStroke, beginStroke, colorsOf } from './brush.js';
import { applied, changeOf } from './changes.js';
import { button, choices, element, hint, slider } from './dom.js';
import { MarkerTool } from './markers.js';
import { showNotes } from './messages.js';
import { Project } from './project.js';
import { Viewer } from './viewer.js';
import { PaintedWeights } from './weights.js';

/**
 * The first change to the markers has those that it `start`s from, as another release may find others.
 * @typedef {import('./changes.js').Change<number[]> & {start?: number[][]}} MarkerChange
 * @typedef {{markers?: MarkerChange, switches?: import('./changes.js').Change<string>} & import('./weights.js').Paint} Edit
 */

const UNPAIRED = 0xffffffff;
const SWITCHES = {
  'Leave the rest poses': '--no-match-pose',
  'Ignore the floor': '--no-ground',
  'Let limbs cross': '--no-contact',
};

/** @type {Record<string, number[] | undefined>} The colour of each. */
const BRUSHES = { Rigidity: [0.2, 0.42, 0.95], Weight: [0.25, 0.72, 0.36] };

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
  const foundFile = project.file('found.txt');
  const found = await project.run('run', () => ({ words: ['markers', ...both, '-o', foundFile], load: { name: foundFile } }))
    .then(({ bytes }) => new TextDecoder().decode(bytes), (error) => (error.isRefusal ? '' : Promise.reject(error)))
    .then((text) => text.split('\n').filter((line) => /^\d/.test(line)).map((line) => line.split(/\s+/, 2).map(Number)));
  const edited = project.folding(() => found, (pairs, { markers: change }) => (
    change ? applied((pairs === found && change.start) || pairs, change, String) : pairs));
  const switched = project.folding(() => /** @type {string[]} */ ([]), (flags, edit) => applied(flags, edit.switches, String));

  /** By default only unpaired skin is rigid. */
  const defaultRigidity = () => Float64Array.from(origins, (origin) => (origin === UNPAIRED ? 1 : 0));
  const rigidity = new PaintedWeights(project, 'rigidity', [0, 1], defaultRigidity());
  const animation = new PaintedWeights(project, 'animation-weight', [1], new Float64Array(origins.length).fill(1));
  /** @type {Record<string, PaintedWeights>} */
  const weightsOf = { Rigidity: rigidity, Weight: animation };

  const markerWords = () => (edited() === found ? [] : ['--markers', project.file('markers.txt')]);
  const words = () => ['transfer', ...both, '--poses', poses, ...(clip ? ['--clip', clip] : []), ...switched(), ...markerWords(),
    ...[rigidity, animation].flatMap((weights) => (weights.isPainted() ? [`--${weights.flag}`, project.file(weights.name)] : []))];
  const markerFile = () => ({ name: 'markers.txt', text: edited().map((pair) => `${pair.join(' ')}\n`).join('') });
  const files = () => [markerFile(), rigidity.file(), animation.file()];

  /** @type {import('./project.js').Reader<Edit>} */
  function markerEdit(before, after) {
    const change = changeOf(before || edited(), after);
    return change && { markers: edited() === found ? { ...change, start: before || found } : change };
  }
  /** @type {Record<string, import('./project.js').Reader<Edit>>} */
  const readers = { 'markers.txt': markerEdit };
  for (const weights of [rigidity, animation]) readers[weights.name] = (was, now) => weights.read(was, now);

  const askew = [source, target].filter((_, side) => !meshes[side].symmetric);
  const mirror = element('input', { type: 'checkbox', name: 'Mirror', checked: askew.length === 0 });
  const mirrorLabel = element('label', { className: 'check' }, mirror,
    askew.length === 0 ? 'Mirror' : `Mirror, though ${askew[0]} is not symmetric`);
  const switches = Object.entries(SWITCHES).map(([text, flag]) => {
    const input = element('input', { type: 'checkbox', name: flag.slice(2) });
    const opposites = flag.startsWith('--no-') ? [flag.replace('--no-', '--')] : [];
    input.onchange = () => project.add({ switches: input.checked ? { drop: opposites, put: [flag] } : { drop: [flag], put: [] } });
    return { flag, input, label: element('label', { className: 'check' }, input, text) };
  });
  const markers = new MarkerTool(viewers, meshes, {
    pairs: edited,
    mirrored: () => mirror.checked,
    commit: (before, after) => {
      const edit = markerEdit(before, after);
      if (edit) project.add(edit);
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
      const weights = brush && side === 1 && weightsOf[mode].values();
      viewer.marks = [];
      viewer.show(posed, mode === 'Pairing' ? placeColors(viewers[0], meshes[0].positions, side === 1 ? origins : vertices.map((_, v) => v))
        : brush && weights ? colorsOf(stroke ? applyStroke(weights.slice(), stroke) : weights, brush) : colors);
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
      const { flag } = weightsOf[mode];
      return beginStroke(viewer, meshes[1], place, { value, radius: radius.input.valueAsNumber, mirrored: mirror.checked },
        { show, commit: (stroke) => project.add({ flag, stroke }) });
    };
  });

  async function update() {
    for (const { flag, input } of switches) input.checked = switched().includes(flag);
    markers.chosen = Math.min(markers.chosen, edited().length - 1);
    const pairing = () => markerWords() + markerFile().text;
    if (pairedFrom !== pairing()) {
      const map = project.file('pairing.map');
      let from;
      ({ origins } = await project.run('run', () => {
        from = pairing();
        return { files: [markerFile()], words: ['correspond', ...both, ...markerWords(), '-o', map], pairing: map };
      }));
      pairedFrom = from;
      rigidity.values = rigidity.from(defaultRigidity());
    }
    const name = project.file('shown.npy');
    const result = await project.run('run', () => ({ files: files(), words: [...words(), '-o', name], frames: { name } }));
    frames[1] = result.frames;
    showNotes(result);
    show();
  }

  const modes = choices(Object.keys(HINTS), mode, (name) => {
    mode = name;
    show();
  });
  show();
  const controls = [modes, help, ...switches.map(({ label }) => label), values.Rigidity.label, values.Weight.label, radius.label,
    mirrorLabel, add, remove, frame.label, play];
  return { project, readers, files, viewers, controls, words, update };
}
