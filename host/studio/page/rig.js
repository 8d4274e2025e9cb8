// A skeleton for a bare mesh, with no motion.

import { ask, whenFree } from './api.js';
import { showNotes } from './messages.js';
import { newRig } from './new_rig.js';
import { Project } from './project.js';
import { Stage } from './stage.js';

/**
 * @param {import('./main.js').Inputs} inputs
 * @returns {Promise<import('./project.js').View>}
 */
export async function openRig(inputs) {
  const [[name], [like]] = [inputs.files('Target'), inputs.files('Like')];
  /** @type {[string, import('./api.js').OpenMesh][]} */
  const character = [[name, await ask('mesh', { name, character: true })]];
  // Another skeleton has other joints to correct.
  const project = await Project.open(like ? `rig-${(await ask('mesh', { name: like })).digest.slice(0, 6)}` : 'rig', character);
  const stage = new Stage(project, character);
  stage.orbit.turn(0.3 - stage.orbit.azimuth, 0.1 - stage.orbit.elevation);
  const parts = stage.offerParts(0, 'parts');
  const { modes, corrections } = newRig(stage, () => true);
  stage.modes = modes;
  const files = () => [corrections.file()];
  const words = () => ['rig', name, ...(like ? ['--like', like] : []), ...parts.words(), ...corrections.words()];

  async function update() {
    const shown = project.file('shown.glb');
    const answer = await project.run('run', () => ({ files: files(), words: [...words(), '-o', shown], show: shown }));
    stage.setTake(0, answer.result);
    showNotes(answer);
    stage.setFound(answer);
  }
  stage.update = whenFree(update);
  stage.setFound();
  return {
    project,
    readers: { [corrections.name]: corrections.read.bind(corrections) },
    files,
    viewers: stage.viewers,
    controls: stage.controls,
    words,
    holds: () => ({ target: name, kind: 'rig' }),
    update,
  };
}
