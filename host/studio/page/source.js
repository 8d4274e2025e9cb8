// The left pane of a transfer: the clip as its own file has it.

import { ask } from './api.js';
import { baseOf } from './files.js';

export class SourcePane {
  /**
   * @param {import('./stage.js').Stage} stage
   * @param {import('./motion.js').Motion} motion
   */
  constructor(stage, motion) {
    this.stage = stage;
    this.motion = motion;
    /** @type {import('./motion.js').Clip | undefined} */
    this.clip = undefined;
    /** Whether the take is of the clip's files, and so holds whatever the job's options are. */
    this.isRead = false;
  }

  /**
   * Returns the take that is shown.
   * @param {import('./motion.js').Clip} clip
   * @param {import('./reel.js').Take} [played] The source as the job had it, if joints drove joints.
   */
  async show(clip, played) {
    const { stage, motion } = this;
    const [[viewer], [reel], [own]] = [stage.viewers, stage.reels, stage.meshes];
    const isNew = clip !== this.clip;
    if (reel && !reel.isLost && !played && !isNew && this.isRead) return reel.take;
    const request = { names: clip.files, rest: motion.source, clip: clip.word, blendshapes: motion.isShapes || undefined };
    /** @type {import('./reel.js').Take} */
    const take = played || (await ask('take', request)).take;
    if (3 * take.vertices !== viewer.mesh.positions.length || (isNew && !motion.isGiven && motion.files.length > 1)) {
      // Each file of a library of clips may have a body of its own.
      const isOwn = 3 * take.vertices === own.positions.length && (motion.isGiven || clip.files.includes(motion.source));
      viewer.setMesh(isOwn ? own : await ask('mesh', { name: clip.files[0], character: true }));
      viewer.frame(viewer.mesh.positions);
    }
    viewer.caption.textContent = baseOf(motion.isGiven ? motion.source : clip.files[0]);
    Object.assign(this, { clip, isRead: !played });
    stage.setTake(0, take);
    return take;
  }
}
