// One shaded mesh in a WebGL2 canvas. Its triangles' corners have their own colours and places in a texture, and look
// up their vertices in tables. So a new frame sends each vertex once.

const TABLE_WIDTH = 2048;
const TABLES = ['positions', 'normals', 'paints'];

const VERTEX_SHADER = `#version 300 es
layout(location = 0) in uint vertex;
layout(location = 1) in vec3 tint;
layout(location = 2) in vec2 uv;
uniform highp sampler2D positions, normals, paints;
uniform mat3 view;
uniform vec3 scale, shift;
out vec3 facing, color;
out vec4 paint;
out vec2 place;
void main() {
  ivec2 entry = ivec2(vertex % ${TABLE_WIDTH}u, vertex / ${TABLE_WIDTH}u);
  facing = view * normalize(texelFetch(normals, entry, 0).xyz);
  paint = texelFetch(paints, entry, 0);
  color = tint;
  place = vec2(uv.x, 1.0 - uv.y);
  gl_Position = vec4(scale * (view * texelFetch(positions, entry, 0).xyz + shift), 1);
}`;

const FRAGMENT_SHADER = `#version 300 es
precision highp float;
uniform sampler2D image;
uniform bool textured;
uniform float opacity;
in vec3 facing, color;
in vec4 paint;
in vec2 place;
out vec4 pixel;
void main() {
  vec4 texel = textured ? texture(image, place) : vec4(1);
  if (opacity >= 0.0 && opacity * texel.a < 0.4) discard;
  vec3 n = normalize(facing.z < -0.3 * length(facing) ? -facing : facing);
  float key = max(dot(n, normalize(vec3(-0.45, 0.65, 0.6))), 0.0);
  float light = 0.14 + 0.06 * n.y + 0.72 * key + 0.18 * max(dot(n, normalize(vec3(0.8, -0.1, 0.5))), 0.0);
  pixel = vec4(mix(color * texel.rgb, paint.rgb, paint.a) * pow(light, 0.55) + 0.08 * pow(key, 40.0), 1);
}`;

/**
 * @param {import('./camera.js').Points} p
 * @param {Uint32Array} triangles
 */
function normalsOf(p, triangles) {
  const normals = new Float32Array(p.length);
  for (let t = 0; t < triangles.length; t += 3) {
    const a = 3 * triangles[t], b = 3 * triangles[t + 1], c = 3 * triangles[t + 2];
    for (let k = 0; k < 3; ++k) {
      const i = (k + 1) % 3, j = (k + 2) % 3;
      const area = (p[b + i] - p[a + i]) * (p[c + j] - p[a + j]) - (p[b + j] - p[a + j]) * (p[c + i] - p[a + i]);
      normals[a + k] += area;
      normals[b + k] += area;
      normals[c + k] += area;
    }
  }
  return normals;
}

/**
 * For each vertex, the one whose normal it shares: its twin across a seam, unless the surface has an edge there.
 * @param {import('./api.js').Mesh} mesh
 */
function sharersOf({ positions, triangles, twins }) {
  const n = normalsOf(positions, triangles);
  const product = (/** @type {number} */ a, /** @type {number} */ b) => n[a] * n[b] + n[a + 1] * n[b + 1] + n[a + 2] * n[b + 2];
  const cosine = (/** @type {number} */ a, /** @type {number} */ b) => product(a, b) / Math.sqrt(product(a, a) * product(b, b));
  return twins.map((twin, v) => (cosine(3 * v, 3 * twin) > 0.7 ? twin : v));
}

export class Surface {
  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    const gl = canvas.getContext('webgl2');
    if (!gl) throw new Error('This browser has no WebGL2, which the studio needs.');
    this.gl = gl;
    this.program = /** @type {WebGLProgram} */ (gl.createProgram());
    for (const [type, text] of [[gl.VERTEX_SHADER, VERTEX_SHADER], [gl.FRAGMENT_SHADER, FRAGMENT_SHADER]]) {
      const shader = /** @type {WebGLShader} */ (gl.createShader(Number(type)));
      gl.shaderSource(shader, String(text));
      gl.compileShader(shader);
      gl.attachShader(this.program, shader);
    }
    gl.linkProgram(this.program);
    gl.useProgram(this.program);
    gl.enable(gl.DEPTH_TEST);
    [...TABLES, 'image'].forEach((name, unit) => {
      gl.uniform1i(this.uniform(name), unit);
      gl.activeTexture(gl.TEXTURE0 + unit);
      gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
      for (const filter of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER]) gl.texParameteri(gl.TEXTURE_2D, filter, gl.NEAREST);
    });
    this.buffers = [0, 1, 2].map(() => gl.createBuffer());
    /** @type {Map<string | undefined, WebGLTexture | null>} */
    this.images = new Map();
    this.triangles = new Uint32Array();
    this.sharers = new Uint32Array();
    this.normals = new Float32Array();
  }

  /** @param {string} name */
  uniform(name) {
    return this.gl.getUniformLocation(this.program, name);
  }

  /** @param {import('./api.js').Mesh} mesh */
  setMesh(mesh) {
    const { gl } = this;
    [mesh.triangles, mesh.tints, mesh.uvs].forEach((values, location) => {
      gl.bindBuffer(gl.ARRAY_BUFFER, this.buffers[location]);
      gl.bufferData(gl.ARRAY_BUFFER, values, gl.STATIC_DRAW);
      gl.enableVertexAttribArray(location);
      if (values === mesh.triangles) gl.vertexAttribIPointer(location, 1, gl.UNSIGNED_INT, 0, 0);
      else if (values === mesh.tints) gl.vertexAttribPointer(location, 3, gl.UNSIGNED_BYTE, true, 0, 0);
      else gl.vertexAttribPointer(location, 2, gl.FLOAT, false, 0, 0);
    });
    this.triangles = mesh.triangles;
    this.sharers = sharersOf(mesh);
    this.images.forEach((image) => gl.deleteTexture(image));
    this.images = new Map();
    this.setPaint();
  }

  /** @param {import('./api.js').Mesh} mesh The one that was last set. */
  async loadTextures(mesh) {
    const { gl, images } = this;
    for (const name of new Set(mesh.runs.flatMap(({ texture }) => texture || []))) {
      const file = new Blob([/** @type {any} */ (mesh)[name]]);
      const bitmap = await createImageBitmap(file, { premultiplyAlpha: 'none', colorSpaceConversion: 'none' });
      const image = gl.createTexture();
      gl.activeTexture(gl.TEXTURE0 + TABLES.length);
      gl.bindTexture(gl.TEXTURE_2D, image);
      gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, bitmap);
      gl.generateMipmap(gl.TEXTURE_2D);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR_MIPMAP_LINEAR);
      images.set(name, image);
      bitmap.close();
    }
  }

  /**
   * @param {string} table
   * @param {Float32Array} values
   * @param {number} width The numbers in an entry.
   */
  fill(table, values, width) {
    const { gl } = this;
    const rows = Math.ceil(values.length / width / TABLE_WIDTH) || 1;
    const padded = new Float32Array(rows * TABLE_WIDTH * width);
    padded.set(values);
    gl.activeTexture(gl.TEXTURE0 + TABLES.indexOf(table));
    const [stored, given] = width === 3 ? [gl.RGB32F, gl.RGB] : [gl.RGBA32F, gl.RGBA];
    gl.texImage2D(gl.TEXTURE_2D, 0, stored, TABLE_WIDTH, rows, 0, given, gl.FLOAT, padded);
  }

  /** @param {Float32Array} positions About the middle of the mesh. */
  setPositions(positions) {
    const { sharers } = this;
    const sums = new Float32Array(positions.length);
    normalsOf(positions, this.triangles).forEach((n, i) => { sums[3 * sharers[Math.floor(i / 3)] + i % 3] += n; });
    // They point outwards, whichever way the faces are wound.
    const sign = sums.reduce((volume, n, i) => volume + n * positions[i], 0) < 0 ? -1 : 1;
    this.normals = sums.map((_, i) => sign * sums[3 * sharers[Math.floor(i / 3)] + i % 3]);
    this.fill('positions', positions, 3);
    this.fill('normals', this.normals, 3);
  }

  /** @param {Float32Array} [paint] For each vertex, a colour and how much of the mesh's own it covers. */
  setPaint(paint) {
    this.fill('paints', paint || new Float32Array(4 * this.sharers.length), 4);
  }

  /**
   * A point goes to scale · (view · position + shift), in clip space.
   * @param {import('./api.js').Run[]} runs
   * @param {number[][]} view By rows.
   * @param {number[]} scale
   * @param {number[]} shift
   */
  draw(runs, view, scale, shift) {
    const { gl } = this;
    gl.viewport(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.uniformMatrix3fv(this.uniform('view'), true, view.flat());
    gl.uniform3fv(this.uniform('scale'), scale);
    gl.uniform3fv(this.uniform('shift'), shift);
    gl.activeTexture(gl.TEXTURE0 + TABLES.length);
    for (const { first, end, texture, opacity = -1 } of runs) {
      const image = this.images.get(texture);
      if (image) gl.bindTexture(gl.TEXTURE_2D, image);
      gl.uniform1i(this.uniform('textured'), image ? 1 : 0);
      gl.uniform1f(this.uniform('opacity'), opacity);
      gl.drawArrays(gl.TRIANGLES, 3 * first, 3 * (end - first));
    }
  }

  release() {
    const context = this.gl.getExtension('WEBGL_lose_context');
    if (context) context.loseContext();
  }
}
