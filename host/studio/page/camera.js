// An orthographic camera that orbits a centre. Screen places are in CSS pixels from the top left, with a depth
// that rises towards the viewer.

/** @typedef {Float32Array | Float64Array} Points */

/**
 * @param {Points} points
 * @param {number} index
 */
export function pointOf(points, index) {
  return [points[3 * index], points[3 * index + 1], points[3 * index + 2]];
}

/**
 * @param {number[]} a
 * @param {number[]} b
 */
export function distance(a, b) {
  return Math.hypot(...a.map((value, k) => value - b[k]));
}

/**
 * @param {number[]} a
 * @param {number[]} b
 */
export function dot(a, b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/**
 * a + share · b.
 * @param {number[]} a
 * @param {number[]} b
 */
export function plus(a, b, share = 1) {
  return a.map((value, k) => value + share * b[k]);
}

/** @param {Points} points */
export function centroid(points) {
  const sum = [0, 0, 0];
  for (let i = 0; i < points.length; ++i) sum[i % 3] += points[i];
  return sum.map((value) => 3 * value / points.length);
}

/**
 * The least and the most that the points reach along a direction.
 * @param {Points} points
 * @param {number[]} way
 */
export function extent(points, [x, y, z]) {
  let [low, high] = [Infinity, -Infinity];
  for (let i = 0; i < points.length; i += 3) {
    const along = x * points[i] + y * points[i + 1] + z * points[i + 2];
    [low, high] = [Math.min(low, along), Math.max(high, along)];
  }
  return points.length > 0 ? [low, high] : [0, 0];
}

/**
 * The sum of the rows, each times its share.
 * @param {number[][]} rows
 * @param {number[]} shares
 */
export function mixed(rows, shares) {
  return rows.reduce((sum, row, i) => plus(sum, row, shares[i]), [0, 0, 0]);
}

/** The side from which upright characters are seen. Cameras that share one turn together. */
export class Orbit {
  /**
   * @param {number} azimuth In radians, from the front.
   * @param {number} elevation
   */
  constructor(azimuth = 0.9, elevation = 0.25) {
    this.azimuth = azimuth;
    this.elevation = elevation;
    /** @type {(() => void)[]} */
    this.watchers = [];
  }

  /**
   * @param {number} across
   * @param {number} up
   */
  turn(across, up) {
    this.azimuth += across;
    this.elevation = Math.max(-1.57, Math.min(this.elevation + up, 1.57));
    this.watchers.forEach((watcher) => watcher());
  }

  get rows() {
    const [ca, sa, ce, se] = [this.azimuth, this.elevation].flatMap((angle) => [Math.cos(angle), Math.sin(angle)]);
    return [[ca, 0, -sa], [-se * sa, ce, -se * ca], [ce * sa, se, ce * ca]];
  }
}

export class Camera {
  /** @param {Orbit} orbit */
  constructor(orbit) {
    this.orbit = orbit;
    /** The character's left, up and front. */
    this.upright = [[1, 0, 0], [0, 1, 0], [0, 0, 1]];
    /** The screen's right, up and out. */
    this.view = orbit.rows;
    orbit.watchers.push(() => this.stand(this.upright));
    /** The middle and the diagonal of what it was fitted to. */
    this.middle = [0, 0, 0];
    this.size = 1;
    /** It turns about this point, which goes along with a character that travels. */
    this.centre = [0, 0, 0];
    this.travel = [0, 0, 0];
    this.zoom = 1;
    /** In sizes, along the screen's right and up. */
    this.shift = [0, 0];
    this.width = 1;
    this.height = 1;
  }

  /** @param {number[][]} upright */
  stand(upright) {
    this.upright = upright;
    this.view = this.orbit.rows.map((row) => mixed(upright, row));
  }

  /** @param {Points} points */
  fit(points) {
    const extents = this.upright.map((way) => extent(points, way));
    this.middle = mixed(this.upright, extents.map(([low, high]) => (low + high) / 2));
    this.size = Math.hypot(...extents.map(([low, high]) => high - low)) || 1;
    this.aim(plus(this.middle, this.travel), this.size);
  }

  /**
   * Puts a point in the middle of the pane, with this much room around it.
   * @param {number[]} point
   * @param {number} span
   */
  aim(point, span) {
    Object.assign(this, { centre: plus(point, this.travel, -1), shift: [0, 0], zoom: this.size / span });
  }

  /**
   * Turns about this point from now on. Nothing moves on the screen.
   * @param {number[]} point
   */
  pivot(point) {
    this.shift = plus(this.shift, this.seen(point));
    this.centre = plus(point, this.travel, -1);
  }

  /**
   * What is at this place on the screen stays there.
   * @param {number} factor
   * @param {number[]} place
   */
  magnify(factor, place) {
    const held = this.unproject([...place, 0]);
    this.zoom = Math.max(0.05, Math.min(this.zoom * factor, 200));
    const [x, y] = this.project(held);
    this.pan(place[0] - x, place[1] - y);
  }

  /**
   * @param {number} across
   * @param {number} down
   */
  pan(across, down) {
    this.shift = plus(this.shift, [across, -down], 1 / this.pixels);
  }

  /** For each size. */
  get pixels() {
    return this.zoom * Math.min(this.width, 1.1 * this.height);
  }

  /**
   * In sizes from the centre, along the screen's axes.
   * @param {number[]} point
   */
  seen(point) {
    const offset = plus(point, plus(this.centre, this.travel), -1);
    return this.view.map((row) => dot(row, offset) / this.size);
  }

  /** @param {number[]} point */
  project(point) {
    const [x, y, z] = this.seen(point);
    return [this.width / 2 + this.pixels * (x + this.shift[0]), this.height / 2 - this.pixels * (y + this.shift[1]), z];
  }

  /** @param {number[]} place */
  unproject([x, y, depth]) {
    const seen = [(x - this.width / 2) / this.pixels - this.shift[0], (this.height / 2 - y) / this.pixels - this.shift[1], depth];
    return plus(plus(this.centre, this.travel), mixed(this.view, seen), this.size);
  }
}
