// What pointers do in a viewer's pane.

import { distance } from './camera.js';

/** @typedef {{move: (place: number[]) => void, end: () => void, cancel: () => void}} Drag */

/** In pixels: how far a press may slip and still be a click. */
export const SLIP = 4;

/** @param {import('./viewer.js').Viewer} viewer */
export function listen(viewer) {
  const { camera, canvas } = viewer;
  /** @type {Map<number, number[]>} */
  const pointers = new Map();
  /** @type {Drag | undefined} */
  let drag;
  /** @type {number[] | undefined} Where a press began, while it may still be a click. */
  let clicked;
  /** @type {number[] | undefined} Where the wheel last took its pivot. */
  let wheeled;
  /** @param {MouseEvent} event */
  const placeOf = (event) => [event.clientX - canvas.getBoundingClientRect().left, event.clientY - canvas.getBoundingClientRect().top];
  /** @param {number[]} place What shows there stays in view as the camera turns. */
  const pivotAt = (place) => {
    const vertex = viewer.vertexAt(place);
    if (vertex >= 0) camera.pivot(viewer.vertex(vertex));
  };
  canvas.onpointerdown = (event) => {
    const place = placeOf(event);
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, place);
    if (drag) drag.cancel();
    const isPlain = pointers.size === 1 && event.button === 0 && !event.shiftKey;
    drag = isPlain ? viewer.press(place) : undefined;
    clicked = isPlain && !drag ? place : undefined;
    wheeled = undefined;
    if (pointers.size === 2) pivotAt(place);
  };
  canvas.onpointermove = (event) => {
    const [before, now] = [pointers.get(event.pointerId), placeOf(event)];
    if (!before || (clicked && distance(now, clicked) <= SLIP)) return;
    clicked = undefined;
    const other = [...pointers.values()].find((place) => place !== before);
    pointers.set(event.pointerId, now);
    const [across, down] = [now[0] - before[0], now[1] - before[1]];
    if (drag) {
      drag.move(now);
    } else if (other || event.shiftKey || (event.buttons & 4) !== 0) {
      camera.pan(across / pointers.size, down / pointers.size);
      if (other) camera.magnify((distance(now, other) + 1) / (distance(before, other) + 1), now.map((at, k) => (at + other[k]) / 2));
    } else {
      camera.orbit.turn(-0.008 * across, 0.008 * down);
    }
    viewer.redraw();
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => {
    pointers.delete(event.pointerId);
    if (drag) drag[event.type === 'pointerup' ? 'end' : 'cancel']();
    if (clicked && event.type === 'pointerup') viewer.click(clicked);
    drag = clicked = undefined;
    viewer.redraw();
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    const place = placeOf(event);
    if (!wheeled || distance(place, wheeled) > SLIP) pivotAt(wheeled = place);
    camera.magnify(Math.exp(-0.0015 * event.deltaY), place);
    [viewer, viewer.peer].forEach((each) => each && each.redraw());
  };
  canvas.oncontextmenu = (event) => event.preventDefault();
}
