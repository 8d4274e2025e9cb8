// The view in which the target's joints are shown with their partners, and given others.

import { pointOf } from './camera.js';
import { Corrections } from './corrections.js';
import { button, colorOf, menu } from './dom.js';

const UNPAIRED = '#9aa0a8';

/**
 * @param {import('./stage.js').Stage} stage
 * @returns {{mode: import('./stage.js').Mode, corrections: Corrections}}
 */
export function jointPairs(stage) {
  const corrections = new Corrections(stage.project, 'joint-map', ([target]) => target, (rows) => ({
    joints: Object.fromEntries(rows.map(([target, ...partner]) => [target, partner[1] ? partner : partner[0] || null])),
  }));
  /** One of the target's joints. */
  let chosen = '';
  const namesOf = (/** @type {number} */ side) => stage.bones(side).map(({ name }) => name);
  /** @param {string} name */
  const choose = (name) => {
    chosen = name;
    stage.show();
  };
  /** @param {string} source */
  const pair = (source) => chosen && corrections.change([[chosen, source, '', 0]]);
  const joint = menu('Joint of the character', choose);
  const partner = menu('It turns with', pair);
  const reset = button('As it was found', () => corrections.change([], corrections.rows().filter(([target]) => target === chosen)));

  function show() {
    const { pairs } = stage.found;
    const sources = namesOf(0);
    const partners = new Map(pairs.map(([target, source]) => [target, source]));
    const used = new Set(partners.values());
    const colorFor = (source = '') => (source && used.has(source) ? colorOf(sources.indexOf(source)) : UNPAIRED);
    stage.viewers.forEach((viewer, side) => {
      viewer.marks = namesOf(side).map((name, j) => {
        const color = colorFor(side === 0 ? name : partners.get(name));
        const isChosen = name === (side === 0 ? partners.get(chosen) : chosen);
        return { at: pointOf(stage.joints[side], j), color, chosen: isChosen, name, radius: color === UNPAIRED ? 3 : 5 };
      });
      // A rig's controls would cover its body with lines.
      stage.drawBones(side, (j) => (side === 0 || viewer.marks[j].color !== UNPAIRED ? viewer.marks[j].at : undefined));
    });
    joint.fill([['', 'Click one, or choose…'], ...pairs.map(([target, source, towards]) => (
      [target, `${target} ← ${source || 'nothing'}${towards ? ` and ${towards}` : ''}`]))], chosen);
    partner.fill([['', 'Nothing'], ...sources.map((name) => [name, name])], partners.get(chosen) || '');
    partner.input.disabled = !chosen;
    reset.disabled = !corrections.rows().some(([target]) => target === chosen);
  }

  /** @type {import('./stage.js').Mode} */
  const mode = {
    name: 'Joints',
    hint: 'Paired joints have the same colour, and grey ones have no partner. To change one, click it on the character, '
      + 'and then click its partner on the motion.',
    applies: () => stage.found.report.method === 'joints',
    atRest: true,
    controls: [joint.label, partner.label, reset],
    show,
    click: (side, place) => {
      const name = namesOf(side)[stage.viewers[side].markAt(place)] || '';
      if (side === 1) choose(name);
      else if (name) pair(name);
    },
  };
  return { mode, corrections };
}
