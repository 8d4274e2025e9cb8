// The main job: a motion and a character side by side, with the clips or the shapes, and every view of what was found.

import { ask, whenFree } from './api.js';
import { extent } from './camera.js';
import { applied } from './changes.js';
import { Setting } from './corrections.js';
import { checkbox, choices, element, menu } from './dom.js';
import { aimAtFace, faceFeatures } from './face.js';
import { baseOf } from './files.js';
import { jointPairs } from './joint_pairs.js';
import { showNotes } from './messages.js';
import { readMotion } from './motion.js';
import { newRig } from './new_rig.js';
import { Project } from './project.js';
import { ShapeSliders } from './shapes.js';
import { SourcePane } from './source.js';
import { Stage } from './stage.js';
import { Surfaces } from './surfaces.js';
import { Timeline } from './timeline.js';

const SWITCHES = {
  'Leave the rest poses': '--no-match-pose',
  'Ignore the floor': '--no-ground',
  'Let limbs cross': '--no-contact',
};
const METHODS = [['joints', 'Joints drive joints'], ['surface', 'Surfaces are paired']];

/**
 * The view of the result itself, with the options that change it.
 * @param {Stage} stage
 * @param {boolean} isShapes
 */
function resultMode(stage, isShapes) {
  const { project } = stage;
  const method = new Setting(project, 'method');
  const switched = project.folding(() => /** @type {string[]} */ ([]), (flags, edit) => applied(flags, edit.switches, String));
  const methods = menu('Method', (value) => method.set(value ? [value] : []));
  const boxes = Object.entries(SWITCHES).map(([text, flag]) => {
    const box = checkbox(text, false, (on) => (
      project.add({ switches: on ? { drop: [flag.replace('--no-', '--')], put: [flag] } : { drop: [flag], put: [] } })));
    box.input.name = flag.slice(2);
    return { flag, ...box };
  });
  /** @type {import('./stage.js').Mode} */
  const mode = {
    name: 'Result',
    hint: 'Drag to turn, scroll or pinch to zoom, and Shift-drag or use two fingers to pan.',
    applies: () => true,
    controls: isShapes ? [] : [methods.label, ...boxes.map(({ label }) => label)],
    show: () => {
      const [given = ''] = method.values();
      const chosen = given ? undefined : stage.found.report.method;
      methods.fill([['', chosen ? `Pliant chooses: ${chosen}` : 'Pliant chooses'], ...METHODS], given);
      for (const { flag, input } of boxes) input.checked = switched().includes(flag);
    },
  };
  return { mode, method, switched };
}

/**
 * People and faces are seen from near the front, and long bodies from the side.
 * @param {Stage} stage
 * @param {boolean} isShapes
 */
function turnToFront({ orbit, target: { rest, camera } }, isShapes) {
  const [, height, length] = camera.upright.map((way) => extent(rest, way)).map(([low, high]) => high - low);
  if (isShapes) orbit.turn(0.2 - orbit.azimuth, 0.05 - orbit.elevation);
  else if (height > 1.2 * length) orbit.turn(0.45 - orbit.azimuth, 0.15 - orbit.elevation);
}

/**
 * @param {import('./main.js').Inputs} inputs
 * @returns {Promise<import('./project.js').View>}
 */
export async function openTransfer(inputs) {
  const [[given], [target]] = [inputs.files('Source'), inputs.files('Target')];
  const motion = await readMotion(inputs.files('Poses'), given, inputs.word('Carry'));
  const { source, isShapes, clips } = motion;
  /** @type {(name: string) => Promise<import('./api.js').OpenMesh>} */
  const meshOf = (name) => ask('mesh', { name, character: true });
  /** @type {[string, import('./api.js').OpenMesh][]} */
  const characters = [[source, await meshOf(source)], [target, await meshOf(target)]];
  const hasMesh = characters[0][1].positions.length > 0;
  if (characters[1][1].positions.length === 0) throw new Error(`${baseOf(target)} has no mesh. Choose it as the Motion.`);
  // Corrections name joints. So all captures of one skeleton share theirs, and a mix of skeletons has its own.
  const isMixed = motion.skeletons.length > 1 && !motion.skeletons.includes('');
  const skeletons = motion.skeletons.map((digest) => digest.slice(0, 6)).join('').slice(0, 48);
  const title = hasMesh && !isMixed ? 'transfer' : `transfer-${skeletons}`;
  const project = await Project.open(title, hasMesh ? characters : characters.slice(1));
  const stage = new Stage(project, characters);
  turnToFront(stage, isShapes);

  const partSettings = [stage.offerParts(0, 'source-parts'), stage.offerParts(1, 'target-parts')];
  const parts = () => partSettings.flatMap((setting) => setting.words());
  const result = resultMode(stage, isShapes);
  const pairs = jointPairs(stage);
  const rig = newRig(stage, () => stage.found.report.rigged === true);
  const face = faceFeatures(stage);
  const surfaces = new Surfaces(stage, ['--source', source, '--target', target], parts, isShapes);
  stage.modes = [result.mode, pairs.mode, ...rig.modes, face.mode, ...surfaces.modes];
  const corrections = [pairs.corrections, rig.corrections, face.corrections];

  const sourcePane = new SourcePane(stage, motion);
  const timeline = new Timeline(stage);
  const sliders = new ShapeSliders(() => stage.showMotion());
  stage.travels = !isShapes;
  stage.poseOf = (side, reel) => (isShapes ? reel.mix(stage.meshes[side].positions, sliders.weights) : reel.pose(timeline.frame));

  const saved = inputs.word('Clip');
  let clip = clips.find(({ name, word }) => saved === name || (saved && saved === word))
    || (saved && !isShapes && inputs.files('Poses').length === 1 ? { ...clips[0], word: saved } : clips[0]);
  const everyClip = checkbox(`Export all ${clips.length} clips`, true, () => project.watcher && project.watcher.changed());
  everyClip.label.hidden = isMixed;
  const allClips = { files: motion.files, word: 'all' };

  /** Each method has corrections of its own, and the other's would be refused. */
  function correctionWords() {
    const [method] = isShapes ? ['surface'] : result.method.values();
    const forSurfaces = method === 'joints' ? [] : [...surfaces.words(), ...face.corrections.words()];
    return method === 'surface' || forSurfaces.length > 0 ? forSurfaces : [...pairs.corrections.words(), ...rig.corrections.words()];
  }
  /** @param {{files: string[], word: string}} poses */
  const wordsFor = (poses) => ['transfer', ...(motion.isGiven || (hasMesh && motion.files.length > 1) ? ['--source', source] : []),
    '--target', target, '--poses', ...poses.files, ...(poses.word ? ['--clip', poses.word] : []),
    ...(isShapes ? ['--blendshapes'] : result.method.words()), ...parts(), ...result.switched(), ...correctionWords()];
  const files = () => [...surfaces.files(), ...corrections.map((each) => each.file())];

  /**
   * @param {import('./motion.js').Clip} its
   * @param {import('./reel.js').Take} [played]
   */
  async function showSource(its, played) {
    const take = await sourcePane.show(its, played);
    if (isShapes) sliders.setNames(take.names);
    timeline.setLength(take);
  }

  /** @param {Error & {isRefusal?: boolean}} error */
  async function showFailure(error) {
    if (!error.isRefusal) throw error;
    surfaces.isRefused = hasMesh && (error.message.includes('--markers') || surfaces.markerWords().length > 0);
    stage.setTake(1, undefined);
    timeline.setMeasures({});
    showNotes();
    await showSource(clip).catch(() => undefined);
    stage.setFound();
    if (surfaces.isRefused) stage.choose('Markers');
    if (surfaces.isRefused && !surfaces.edited()) surfaces.guide.ask(isShapes || error.message.includes('eyes and mouth'));
    throw !surfaces.isRefused && project.done.length > 0 ? new Error(`${error.message}; Undo takes back the last correction`) : error;
  }

  async function run() {
    if (surfaces.words().length > 0) await surfaces.prepare();
    // Another clip may be chosen meanwhile, and is then run next.
    const [its, shown] = [clip, project.file('shown.npy')];
    // A new rig takes after the first skeleton, so a clip of another is run as part of them all.
    const [poses, number] = isMixed ? [allClips, clips.indexOf(its)] : [its, 0];
    const answer = await project.run('run', () => (
      { files: files(), words: [...wordsFor(poses), '-o', shown], show: shown, clip: number }));
    if (answer.report.method === 'surface') await surfaces.prepare();
    await showSource(its, answer.motion);
    return answer;
  }

  let isFirst = true;
  async function update() {
    const answer = await run().catch(showFailure);
    if (surfaces.isRefused) surfaces.guide.start([]);
    surfaces.isRefused = false;
    stage.setTake(1, answer.result);
    timeline.setLength(answer.result);
    timeline.setMeasures(answer.report);
    const still = `${baseOf(source)} has no animation. Choose a clip or some shapes as the Motion.`;
    showNotes({ warnings: motion.isStill ? [still] : [], remarks: [] }, answer);
    stage.setFound(answer);
    if (isFirst) aimAtFace(stage);
    isFirst = false;
  }
  stage.update = whenFree(update);

  const clipList = element('section', { className: 'clips', hidden: clips.length < 2 }, element('h2', {}, 'Clips'),
    choices(clips.map(({ name }) => name), clip.name, (_, number) => {
      clip = clips[number];
      inputs.remember('Clip', clip.name);
      timeline.showFrame(0);
      if (project.watcher) project.watcher.changed();
    }), everyClip.label);
  const carry = menu('Carry', (value) => inputs.reopenWith('Carry', value));
  carry.fill([['Clips', 'Animation'], ['Shapes', 'Named blendshapes']], isShapes ? 'Shapes' : 'Clips');
  carry.label.hidden = !motion.hasChoice;
  stage.viewers.forEach((viewer, side) => viewer.element.setAttribute('data-slot', ['Poses', 'Target'][side]));
  stage.setFound();
  return {
    project,
    readers: { ...surfaces.readers, ...Object.fromEntries(corrections.map((each) => [each.name, each.read.bind(each)])) },
    files,
    viewers: stage.viewers,
    controls: [carry.label, clipList, ...stage.controls, ...(isShapes ? [sliders.element] : [])],
    foot: isShapes ? undefined : timeline.element,
    words: () => wordsFor(clips.length > 1 && everyClip.input.checked ? allClips : clip),
    holds: () => ({ target, kind: isShapes ? 'shapes' : stage.found.report.method === 'joints' ? 'clips' : 'frames' }),
    update,
  };
}
