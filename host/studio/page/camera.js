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

export class Camera {
  /**
   * @param {number} azimuth
   * @param {number} elevation
   */
  constructor(azimuth, elevation) {
    this.azimuth = azimuth;
    this.elevation = elevation;
    this.centre = [0, 0, 0];
    /** The diagonal of what it was fitted to. */
    this.size = 1;
    this.zoom = 1;
    /** In sizes, along the screen's right and up. */
    this.shift = [0, 0];
    this.width = 1;
    this.height = 1;
    /** @type {number[][]} */
    this.view = [];
    this.turn(0, 0);
  }

  /** @param {Points} points */
  fit(points) {
    const low = [Infinity, Infinity, Infinity], high = [-Infinity, -Infinity, -Infinity];
    points.forEach((value, i) => {
      low[i % 3] = Math.min(low[i % 3], value);
      high[i % 3] = Math.max(high[i % 3], value);
    });
    this.centre = low.map((value, k) => (value + high[k]) / 2);
    this.size = distance(low, high) || 1;
  }

  /**
   * @param {number} across Radians.
   * @param {number} up
   */
  turn(across, up) {
    this.azimuth += across;
    this.elevation = Math.max(-1.57, Math.min(this.elevation + up, 1.57));
    const [ca, sa, ce, se] = [this.azimuth, this.elevation].flatMap((angle) => [Math.cos(angle), Math.sin(angle)]);
    this.view = [[ca, 0, -sa], [-se * sa, ce, -se * ca], [ce * sa, se, ce * ca]];
  }

  /** For each size. */
  get pixels() {
    return this.zoom * Math.min(this.width, 1.1 * this.height);
  }

  /** @param {number[]} p */
  project(p) {
    const [x, y, z] = this.view.map((row) => row.reduce((sum, entry, k) => sum + entry * (p[k] - this.centre[k]), 0) / this.size);
    return [this.width / 2 + this.pixels * (x + this.shift[0]), this.height / 2 - this.pixels * (y + this.shift[1]), z];
  }

  /** @param {number[]} place */
  unproject([x, y, depth]) {
    const seen = [(x - this.width / 2) / this.pixels - this.shift[0], (this.height / 2 - y) / this.pixels - this.shift[1], depth];
    return this.centre.map((value, k) => value + this.size * this.view.reduce((sum, row, i) => sum + row[k] * seen[i], 0));
  }
}
