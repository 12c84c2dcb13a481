// Drawing layers with WebGL. A layer's arrays go to the graphics card once, when first drawn.
import { ATTRIBUTES, SHAPES, compile } from "./shaders.js";

/** Red, green, blue and alpha, from 0 to 255, of a role or a hex colour. */
export function channels(color, theme) {
  const hex = (theme[color] ?? color).slice(1).padEnd(8, "f");
  return [0, 2, 4, 6].map((at) => parseInt(hex.slice(at, at + 2), 16));
}

/** Without a graphics card, smoothing the edges of polygons would slow every marker down. */
function drawsInSoftware() {
  const gl = document.createElement("canvas").getContext("webgl2");
  const info = gl?.getExtension("WEBGL_debug_renderer_info");
  const renderer = info ? gl.getParameter(info.UNMASKED_RENDERER_WEBGL) : "";
  gl?.getExtension("WEBGL_lose_context")?.loseContext();
  return /swiftshader|llvmpipe|basic render/i.test(renderer);
}

export class Painter {
  constructor(canvas, onRestored) {
    const antialias = !drawsInSoftware();
    this.gl = canvas.getContext("webgl2", { alpha: false, depth: false, antialias });
    this.programs = new Map();
    this.held = new Map(); // by layer: its buffers and textures
    canvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
    canvas.addEventListener("webglcontextrestored", () => {
      this.programs.clear();
      this.held.clear();
      onRestored();
    });
  }

  /** `camera` has the world's point at the centre, and CSS pixels for each of its units. */
  draw(picture, camera, theme, width, height) {
    const { gl } = this;
    if (!gl || gl.isContextLost()) return;
    const [across, down] = [width, height].map((side) => Math.round(side * devicePixelRatio));
    if (gl.canvas.width !== across || gl.canvas.height !== down) {
      [gl.canvas.width, gl.canvas.height] = [across, down];
    }
    this.largestPoint ??= gl.getParameter(gl.ALIASED_POINT_SIZE_RANGE)[1];
    this.camera = { ...camera, scale: camera.scale * devicePixelRatio };
    gl.viewport(0, 0, across, down);
    gl.clearColor(...channels(picture.border, theme).map((value) => value / 255));
    gl.clear(gl.COLOR_BUFFER_BIT);
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
    gl.pixelStorei(gl.UNPACK_ALIGNMENT, 1);
    this.keepOnly(new Set(picture.layers));
    for (const layer of picture.layers) {
      if (layer.type === "text" || layer.points?.length === 0) continue;
      if (!this.held.has(layer)) this.held.set(layer, { buffers: {}, textures: [] });
      this.current = this.held.get(layer);
      this.usePalette(layer, theme);
      this[layer.type](layer);
      for (const slot of Object.values(ATTRIBUTES)) gl.disableVertexAttribArray(slot);
    }
  }

  keepOnly(layers) {
    for (const [layer, { buffers, textures }] of this.held) {
      if (layers.has(layer)) continue;
      Object.values(buffers).forEach((buffer) => this.gl.deleteBuffer(buffer));
      textures.forEach((texture) => this.gl.deleteTexture(texture));
      this.held.delete(layer);
    }
  }

  use(type, constants = {}) {
    const { gl, camera } = this;
    const name = type + JSON.stringify(constants);
    if (!this.programs.has(name)) this.programs.set(name, compile(gl, type, constants));
    const program = this.programs.get(name);
    const uniform = (key) => (program[key] ??= gl.getUniformLocation(program, key));
    gl.useProgram(program);
    gl.uniform2f(uniform("center"), camera.x, camera.y);
    gl.uniform2f(uniform("screen"), gl.canvas.width, gl.canvas.height);
    gl.uniform1f(uniform("scale"), camera.scale);
    gl.uniform1f(uniform("pixel"), devicePixelRatio);
    return uniform;
  }

  /** Bind the layer's texture for a unit. True if it is new, and so still empty. */
  texture(unit) {
    const { gl } = this;
    const fresh = !this.current.textures[unit];
    gl.activeTexture(gl.TEXTURE0 + unit);
    gl.bindTexture(gl.TEXTURE_2D, (this.current.textures[unit] ??= gl.createTexture()));
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
    return fresh;
  }

  usePalette(layer, theme) {
    const { gl } = this;
    if (!this.texture(0) && this.current.theme === theme) return;
    this.current.theme = theme;
    const bytes = new Uint8Array(256 * 4);
    layer.palette.forEach((color, k) => {
      const [red, green, blue, alpha] = channels(color, theme);
      bytes.set([...[red, green, blue].map((value) => (value * alpha) / 255), alpha], 4 * k);
    });
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, 256, 1, 0, gl.RGBA, gl.UNSIGNED_BYTE, bytes);
  }

  /** `values` is an array, or one number for all. */
  feed(name, values, width, instanced) {
    const { gl } = this;
    const slot = ATTRIBUTES[name];
    if (!ArrayBuffer.isView(values)) return gl.vertexAttrib1f(slot, values ?? 0);
    const fresh = !this.current.buffers[name];
    gl.bindBuffer(gl.ARRAY_BUFFER, (this.current.buffers[name] ??= gl.createBuffer()));
    if (fresh) gl.bufferData(gl.ARRAY_BUFFER, values, gl.STATIC_DRAW);
    const type = values instanceof Uint8Array ? gl.UNSIGNED_BYTE : gl.FLOAT;
    gl.enableVertexAttribArray(slot);
    gl.vertexAttribPointer(slot, width, type, false, 0, 0);
    gl.vertexAttribDivisor(slot, instanced ? 1 : 0);
  }

  markers(layer) {
    const { gl } = this;
    const count = layer.points.length / 2;
    layer.largest ??= layer.size?.reduce?.((a, b) => (b > a ? b : a), 0) ?? layer.size;
    const limit = Math.min(this.largestPoint / 1.5, count > 20000 ? Infinity : 32);
    const quads = layer.largest * this.camera.scale > limit;
    this.use("markers", { SHAPE: SHAPES.indexOf(layer.shape), QUADS: quads });
    this.feed("place", layer.points, 2, quads);
    for (const name of ["index", "size", "heading"]) this.feed(name, layer[name], 1, quads);
    if (quads) gl.drawArraysInstanced(gl.TRIANGLE_STRIP, 0, 4, count);
    else gl.drawArrays(gl.POINTS, 0, count);
  }

  lines(layer) {
    this.use("lines");
    this.feed("place", layer.points, 4, true);
    this.feed("index", layer.index, 1, true);
    this.feed("size", layer.width);
    this.gl.drawArraysInstanced(this.gl.TRIANGLE_STRIP, 0, 4, layer.points.length / 4);
  }

  polygons(layer) {
    const count = layer.points.length / 2;
    layer.byCorner ??= layer.index && new Uint8Array(count).map((_, k) => layer.index[(k / 3) | 0]);
    this.use("polygons");
    this.feed("place", layer.points, 2, false);
    this.feed("index", layer.byCorner, 1, false);
    this.gl.drawArrays(this.gl.TRIANGLES, 0, count);
  }

  image(layer) {
    const { gl } = this;
    const uniform = this.use("image", { SMOOTH: layer.smooth });
    if (this.texture(1)) {
      const { cells, index } = layer;
      gl.texImage2D(gl.TEXTURE_2D, 0, gl.R8, ...cells, 0, gl.RED, gl.UNSIGNED_BYTE, index);
    }
    gl.uniform1i(uniform("cells"), 1);
    gl.uniform4fv(uniform("bounds"), layer.bounds);
    gl.drawArrays(gl.TRIANGLE_STRIP, 0, 4);
  }
}
