// The scene's coloured points, in WebGL.

/** As cloud.py writes them. */
const POINT_BYTES = 20;
const BOUNDS_SAMPLES = 2000;

const VERTEX = `#version 300 es
layout(location = 0) in vec3 position;
layout(location = 1) in vec4 color_and_spacing;
layout(location = 2) in vec3 normal;
uniform mat3 map_from_eye;
uniform vec3 eye;
uniform vec3 lens;
uniform vec3 limits;
uniform vec2 heights;
out vec3 color;

void main() {
  vec3 offset = position - eye;
  vec3 seen = offset * map_from_eye;
  float near = limits.x, far = limits.y, most_turned_away = limits.z;
  float depth = (seen.z * (far + near) - 2.0 * far * near) / (far - near);
  gl_Position = vec4(2.0 * lens.z * seen.xy / vec2(lens.x, -lens.y), depth, seen.z);
  bool cut = position.z < heights.x || position.z > heights.y || dot(normal, normalize(offset)) > most_turned_away;
  if (cut) gl_Position = vec4(2.0, 2.0, 2.0, 1.0);
  gl_PointSize = clamp(1.75 * 0.255 * color_and_spacing.a * lens.z / seen.z, 1.5, 24.0);
  color = color_and_spacing.rgb;
}`;

const FRAGMENT = `#version 300 es
precision mediump float;
in vec3 color;
out vec4 pixel;

void main() {
  if (length(gl_PointCoord - 0.5) > 0.55) discard;
  pixel = vec4(color, 1.0);
}`;

export class Cloud {
  #gl;
  #program;
  #bytes = new ArrayBuffer(0);

  /** Without WebGL 2 it draws nothing. `restored` is called when a lost context is back. */
  constructor(canvas, restored) {
    this.#gl = canvas.getContext("webgl2", { antialias: false });
    if (this.#gl) this.#prepare();
    canvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
    canvas.addEventListener("webglcontextrestored", () => {
      this.#prepare();
      this.load(this.#bytes);
      restored();
    });
  }

  get isSupported() {
    return this.#gl !== null;
  }

  get count() {
    return this.#bytes.byteLength / POINT_BYTES;
  }

  #prepare() {
    const gl = this.#gl;
    this.#program = gl.createProgram();
    for (const [kind, source] of [
      [gl.VERTEX_SHADER, VERTEX],
      [gl.FRAGMENT_SHADER, FRAGMENT],
    ]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(this.#program, shader);
    }
    gl.linkProgram(this.#program);
    gl.useProgram(this.#program);
    gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
    gl.vertexAttribPointer(0, 3, gl.FLOAT, false, POINT_BYTES, 0);
    gl.vertexAttribPointer(1, 4, gl.UNSIGNED_BYTE, true, POINT_BYTES, 12);
    gl.vertexAttribPointer(2, 3, gl.BYTE, true, POINT_BYTES, 16);
    for (const location of [0, 1, 2]) gl.enableVertexAttribArray(location);
    gl.enable(gl.DEPTH_TEST);
  }

  load(bytes) {
    this.#bytes = bytes;
    this.#gl.bufferData(this.#gl.ARRAY_BUFFER, bytes, this.#gl.DYNAMIC_DRAW);
  }

  /** Positions spread over the cloud, less the farthest strays, for fitting the view. */
  sample() {
    const floats = new Float32Array(this.#bytes);
    const count = Math.min(this.count, BOUNDS_SAMPLES);
    let points = Array.from({ length: count }, (_, index) => {
      const start = (Math.floor((index * this.count) / count) * POINT_BYTES) / 4;
      return [...floats.subarray(start, start + 3)];
    });
    const strays = Math.floor(count / 100);
    for (const axis of [0, 1, 2]) {
      points = points.sort((a, b) => a[axis] - b[axis]).slice(strays, points.length - strays);
    }
    return points;
  }

  /** `cutaway` leaves out surfaces seen from behind, which opens a room's near walls. */
  draw(view, { cutaway, heights_m }) {
    const gl = this.#gl;
    if (!gl) return;
    const [width, height] = [view.width, view.height].map((side) => Math.round(side * devicePixelRatio));
    if (gl.canvas.width !== width || gl.canvas.height !== height) Object.assign(gl.canvas, { width, height });
    const uniform = (name) => gl.getUniformLocation(this.#program, name);
    gl.viewport(0, 0, width, height);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.uniformMatrix3fv(uniform("map_from_eye"), false, [...view.right, ...view.down, ...view.ahead]);
    gl.uniform3fv(uniform("eye"), view.eye);
    gl.uniform3f(uniform("lens"), width, height, view.focal_px * devicePixelRatio);
    gl.uniform3f(uniform("limits"), view.near_m, view.far_m, cutaway ? 0.05 : 2);
    gl.uniform2fv(uniform("heights"), heights_m);
    if (this.count) gl.drawArrays(gl.POINTS, 0, this.count);
  }
}
