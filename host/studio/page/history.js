// The edits that a list of records leaves done, and those that can be redone.

/**
 * A step is an edit, or names the edit that it undoes or redoes. So it means the same after another tab's steps,
 * and two tabs that undo at once undo one edit. An edit with a `file` was made by hand in that file.
 * @template Edit
 * @typedef {{id: string, edit?: Edit, file?: string, undo?: string, redo?: string}} Step
 */

/**
 * The steps that are edits: those that are done, and those that are undone with the next to redo last.
 * @template Edit
 * @param {Step<Edit>[]} steps
 */
export function replay(steps) {
  /** @type {Map<string | undefined, Step<Edit>>[]} Each by its id, in the order of arrival. */
  const [all, done, undone] = [new Map(), new Map(), new Map()];
  for (const step of steps) {
    if (step.edit) {
      all.set(step.id, step);
      done.set(step.id, step);
      if (!step.file) undone.clear();
      continue;
    }
    const named = all.get(step.undo || step.redo);
    if (!named) continue;
    (step.undo ? done : undone).delete(named.id);
    (step.undo ? undone : done).set(named.id, named);
  }
  return { done: [...done.values()], undone: [...undone.values()] };
}

/**
 * Whether a list starts with the very items of another.
 * @param {unknown[]} list
 * @param {unknown[]} start
 */
export function startsWith(list, start) {
  return list === start || (start.length <= list.length && start.every((item, i) => item === list[i]));
}
