// An edit to a list says what it takes out and puts in. So it leaves alone what another tab has done meanwhile.

/**
 * @template Item
 * @typedef {{drop: Item[], put: Item[]}} Change
 */

/**
 * @template Item
 * @param {Item[]} items
 * @param {Item[]} others Each cancels one item that is equal to it.
 */
function without(items, others) {
  const counts = new Map();
  for (const key of others.map((other) => JSON.stringify(other))) counts.set(key, (counts.get(key) || 0) + 1);
  return items.filter((item) => {
    const key = JSON.stringify(item);
    const count = counts.get(key) || 0;
    counts.set(key, count - 1);
    return count <= 0;
  });
}

/**
 * Undefined if the lists differ at most in their order.
 * @template Item
 * @param {Item[]} before
 * @param {Item[]} after
 * @returns {Change<Item> | undefined}
 */
export function changeOf(before, after) {
  const change = { drop: without(before, after), put: without(after, before) };
  return change.drop.length + change.put.length > 0 ? change : undefined;
}

/**
 * New items take the places of those that are dropped, so that a moved marker keeps its colour.
 * @template Item
 * @param {Item[]} list
 * @param {Change<Item> | undefined} change
 * @param {(item: Item) => unknown} [keyOf] Without it, the list may hold an item twice.
 */
export function applied(list, change, keyOf) {
  if (!change) return list;
  const key = keyOf || ((item) => JSON.stringify(item));
  const items = [...list];
  const keys = list.map(key);
  /** @type {number[]} */
  const free = [];
  for (const item of change.drop) {
    const at = keys.indexOf(key(item));
    if (at < 0) continue;
    keys[at] = undefined;
    free.push(at);
  }
  for (const item of change.put) {
    const same = keyOf ? keys.indexOf(key(item)) : -1;
    const [at = items.length] = same >= 0 ? [same] : free.splice(0, 1);
    [items[at], keys[at]] = [item, key(item)];
  }
  return items.filter((_, at) => keys[at] !== undefined);
}
