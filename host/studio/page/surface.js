// One shaded mesh in a WebGL2 canvas.

const VERTEX_SHADER = `#version 300 es
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec4 color;
uniform mat3 view;
uniform vec3 scale, shift;
out vec3 facing, paint;
void main() {
  facing = view * normal;
  paint = color.rgb;
  gl_Position = vec4(scale * (view * position + shift), 1);
}`;

const FRAGMENT_SHADER = `#version 300 es
precision highp float;
in vec3 facing, paint;
out vec4 pixel;
void main() {
  vec3 n = normalize(facing.z < -0.3 * length(facing) ? -facing : facing);
  float key = max(dot(n, normalize(vec3(-0.45, 0.65, 0.6))), 0.0);
  float light = 0.14 + 0.06 * n.y + 0.72 * key + 0.18 * max(dot(n, normalize(vec3(0.8, -0.1, 0.5))), 0.0);
  pixel = vec4(paint * pow(light, 0.55) + 0.08 * pow(key, 40.0), 1);
}`;

/**
 * @param {Float32Array} p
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
  // They point outwards, whichever way the faces are wound.
  return normals.reduce((volume, n, i) => volume + n * p[i], 0) < 0 ? normals.map((n) => -n) : normals;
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
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
    this.buffers = [3, 3, 4].map((size, location) => {
      const buffer = gl.createBuffer();
      gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, size, gl.FLOAT, false, 0, 0);
      return buffer;
    });
    this.triangles = new Uint32Array();
    this.normals = new Float32Array();
  }

  /**
   * @param {number} location
   * @param {Float32Array} values
   */
  fill(location, values) {
    this.gl.bindBuffer(this.gl.ARRAY_BUFFER, this.buffers[location]);
    this.gl.bufferData(this.gl.ARRAY_BUFFER, values, this.gl.DYNAMIC_DRAW);
  }

  /** @param {Uint32Array} triangles */
  setTriangles(triangles) {
    this.triangles = triangles;
    this.gl.bufferData(this.gl.ELEMENT_ARRAY_BUFFER, triangles, this.gl.STATIC_DRAW);
  }

  /** @param {Float32Array} positions */
  setPositions(positions) {
    this.fill(0, positions);
    this.normals = normalsOf(positions, this.triangles);
    this.fill(1, this.normals);
  }

  /** @param {Float32Array} colors Four numbers a vertex. */
  setColors(colors) {
    this.fill(2, colors);
  }

  /**
   * A point goes to scale · (view · position + shift), in clip space.
   * @param {number[][]} view By rows.
   * @param {number[]} scale
   * @param {number[]} shift
   */
  draw(view, scale, shift) {
    const { gl, program } = this;
    gl.viewport(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.uniformMatrix3fv(gl.getUniformLocation(program, 'view'), true, view.flat());
    gl.uniform3fv(gl.getUniformLocation(program, 'scale'), scale);
    gl.uniform3fv(gl.getUniformLocation(program, 'shift'), shift);
    gl.drawElements(gl.TRIANGLES, this.triangles.length, gl.UNSIGNED_INT, 0);
  }

  release() {
    const context = this.gl.getExtension('WEBGL_lose_context');
    if (context) context.loseContext();
  }
}
