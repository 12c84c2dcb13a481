// One program for each kind of layer. Colours come from a palette texture, 256 by 1.

export const ATTRIBUTES = { place: 0, index: 1, size: 2, heading: 3 };
export const SHAPES = ["disc", "square", "hexagon", "arrow", "ring"];

const SHARED = `
uniform sampler2D palette;
vec4 colorAt(float index) { return texelFetch(palette, ivec2(int(index + 0.5), 0), 0); }`;

const VERTEX = `
layout(location = 0) in vec4 place;
layout(location = 1) in float index;
layout(location = 2) in float size;
layout(location = 3) in float heading;
uniform vec2 center, screen;
uniform float scale, pixel;
vec2 onScreen(vec2 point) { return (point - center) * scale; }
vec4 clip(vec2 pixels) { return vec4(2.0 * pixels / screen, 0.0, 1.0); }
vec2 corner() { return vec2(gl_VertexID & 1, gl_VertexID >> 1); }`;

// Points are far cheaper than quads, but have a greatest size, and may vanish at the edges.
const MARKERS = [
  `flat out vec4 color;
  flat out vec4 form; // the heading's cosine and sine, the radius, and half the sprite's side
  out vec2 offset;
  void main() {
    float radius = max(size * scale, 2.0 * pixel) / 2.0;
    float reach = radius * (SHAPE == 1 && heading != 0.0 ? 1.42 : SHAPE == 3 ? 1.22 : 1.0) + 0.5;
    color = colorAt(index);
    form = vec4(cos(heading), sin(heading), radius, reach);
    offset = QUADS ? (2.0 * corner() - 1.0) * reach : vec2(0.0);
    gl_PointSize = 2.0 * reach;
    gl_Position = clip(onScreen(place.xy) + offset);
  }`,
  `flat in vec4 color;
  flat in vec4 form;
  in vec2 offset;
  void main() {
    vec2 p = QUADS ? offset : (2.0 * gl_PointCoord - 1.0) * vec2(form.w, -form.w);
    p = abs(vec2(0.0, p.y * form.x - p.x * form.y)) + vec2(dot(p, form.xy), 0.0);
    float r = form.z, outside = length(p) - r;
    if (SHAPE == 1) outside = max(abs(p.x), p.y) - r;
    if (SHAPE == 2) outside = max(abs(p.x), 0.5 * abs(p.x) + 0.866 * p.y) - 0.866 * r;
    if (SHAPE == 3 && r > 2.0) outside = max(
      dot(p - vec2(r, 0.0), vec2(0.33, 0.944)), dot(p + vec2(0.5 * r, 0.0), vec2(-0.81, -0.58)));
    if (SHAPE == 4) outside = abs(outside + 0.75) - 0.75;
    result = color * clamp(0.5 - outside, 0.0, 1.0);
  }`,
];

const LINES = [
  `flat out vec4 color;
  out float across;
  flat out float reach;
  void main() {
    vec2 a = onScreen(place.xy), b = onScreen(place.zw), side = 2.0 * corner() - 1.0;
    vec2 along = a == b ? vec2(1.0, 0.0) : normalize(b - a);
    reach = size * pixel / 2.0 + 0.5;
    across = side.y * reach;
    color = colorAt(index);
    vec2 end = (side.x < 0.0 ? a : b) + along * side.x * (reach - 0.5) * 0.5;
    gl_Position = clip(end + vec2(-along.y, along.x) * across);
  }`,
  `flat in vec4 color;
  in float across;
  flat in float reach;
  void main() { result = color * clamp(reach - abs(across), 0.0, 1.0); }`,
];

const POLYGONS = [
  `flat out vec4 color;
  void main() {
    color = colorAt(index);
    gl_Position = clip(onScreen(place.xy));
  }`,
  `flat in vec4 color;
  void main() { result = color; }`,
];

// Colours are blended, and not their places in the palette, which need not be in any order.
const IMAGE = [
  `uniform vec4 bounds;
  out vec2 at;
  void main() {
    at = corner();
    gl_Position = clip(onScreen(mix(bounds.xy, bounds.zw, at)));
  }`,
  `uniform sampler2D cells;
  in vec2 at;
  vec4 cell(vec2 p) {
    ivec2 inside = clamp(ivec2(floor(p)), ivec2(0), textureSize(cells, 0) - 1);
    return colorAt(255.0 * texelFetch(cells, inside, 0).r);
  }
  void main() {
    vec2 p = at * vec2(textureSize(cells, 0)), q = p - 0.5, f = fract(q), x = vec2(1.0, 0.0);
    if (SMOOTH) result = mix(
      mix(cell(q), cell(q + x), f.x), mix(cell(q + x.yx), cell(q + 1.0), f.x), f.y);
    else result = cell(p);
  }`,
];

const SOURCES = { markers: MARKERS, lines: LINES, polygons: POLYGONS, image: IMAGE };

export function compile(gl, type, constants) {
  const defines = Object.entries(constants).map(([name, value]) => `#define ${name} ${value}\n`);
  const head = `#version 300 es\n${defines.join("")}precision highp float;${SHARED}`;
  const [vertex, fragment] = SOURCES[type];
  const program = gl.createProgram();
  for (const [kind, source] of [
    [gl.VERTEX_SHADER, `${head}${VERTEX}\n${vertex}`],
    [gl.FRAGMENT_SHADER, `${head}\nout vec4 result;\n${fragment}`],
  ]) {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  if (!gl.getProgramParameter(program, gl.LINK_STATUS) && !gl.isContextLost()) {
    const logs = gl.getAttachedShaders(program).map((shader) => gl.getShaderInfoLog(shader));
    throw new Error([gl.getProgramInfoLog(program), ...logs].join("\n"));
  }
  return program;
}
