// The jobs' messages are worded for the command. This words them for the page.

/** @type {[RegExp, string][]} For a clause that cites an option or a command, what to do on the page. */
const REMEDIES = [
  [/--(source-|target-|find-)?markers|--max-distance|--align/, 'correct that under Markers, where Guide by places asks for a few'],
  [/--features (says|names|corrects)/, 'correct that under Face'],
  [/--method/, 'choose the Method under Result'],
  [/--joint-map/, 'pair them under Joints'],
  [/--rigidity\b(?!-)/, 'check the Markers, or paint some Rigidity'],
  [/--no-match-pose/, '“Leave the rest poses” undoes that'],
  [/--source\b(?!-)|--mesh/, 'choose its mesh as the Source at rest'],
  [/--blendshapes/, 'set Carry to “Named blendshapes”'],
  [/--bones|--max-error/, 'the menu beside Export has other formats, and fitted bones'],
  [/pliant rig/, 'try it in the Rig tab'],
  [/pliant transfer/, 'the Transfer tab does that'],
  [/--(source-|target-)?parts|name the parts/, 'hide the others under Parts, and press “Use only these”'],
];

const CITATION = /(^|[\s(])(--[a-z][a-z-]*|pliant (?:rig|info|transfer|convert|morph|selftest)\b)/;

/**
 * Each clause after the first is advice. Where the page has no control for it, it is left out.
 * @param {string} message
 */
export function inPageWords(message) {
  const short = message.replace(/^pliant-studio\/[\w-]+\/shown\.\w+:/, 'The result:')
    .replace(/(^|\s)pliant-studio\/dropped-\d+\//g, '$1');
  // The file that it is about may have any name.
  const [about] = short.match(/^[^:]*\.\w+: /) || [''];
  const [first, ...advice] = short.slice(about.length).split('; ');
  /** @param {string} clause */
  const remedyFor = (clause) => REMEDIES.filter(([pattern]) => pattern.test(clause)).slice(0, 1).map(([, text]) => text);
  const isForCommand = (/** @type {string} */ clause) => CITATION.test(clause) || clause.includes('name the parts');
  // What is wrong is always said. Its own advice is after a comma or a colon.
  const cut = CITATION.test(first) ? first.replace(/(, so|:|,) [^,:]*\s--[a-z].*$/s, '') : first;
  const clauses = [cut.replace(/(^|\s)--(?=[a-z])/g, '$1'), ...(cut === first ? [] : remedyFor(first)),
    ...advice.flatMap((clause) => (isForCommand(clause) ? remedyFor(clause) : [clause]))];
  return about + [...new Set(clauses)].join('; ');
}
