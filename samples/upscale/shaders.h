// The game's scene, and the upscaling that the network has to beat.
#pragma once

// Flat shapes from back to front, each given by the distance to its edge. The scene is 1 high.
inline constexpr char scene_shader[] = R"(#version 330
uniform ivec2 size;
uniform float time;
out vec4 result;

const vec3 ink = vec3(0.11, 0.09, 0.15), white = vec3(0.98, 0.98, 0.96), gold = vec3(1, 0.8, 0.2);
vec3 color;

void paint(float d, vec3 c) { color = mix(color, c, clamp(0.5 - d * size.y, 0, 1)); }
void outlined(float d, vec3 c) { paint(d - 0.004, ink); paint(d, c); }
float disc(vec2 p, float r) { return length(p) - r; }
float box(vec2 p, vec2 reach) { return max(abs(p.x) - reach.x, abs(p.y) - reach.y); }
float peak(vec2 p, float slope) { return (p.y + slope * abs(p.x)) / length(vec2(1, slope)); }
float repeat(float x, float period) { return mod(x, period) - period / 2; }
float chance(float x, float period) { return fract(sin(floor(x / period) * 12.9) * 437.5); }
float ridge(float x) { return 0.035 * sin(3.1 * x) + 0.018 * sin(7.3 * x + 1); }

void main() {
  vec2 p = gl_FragCoord.xy / size.y;
  color = mix(vec3(1, 0.86, 0.74), vec3(0.27, 0.55, 0.9), smoothstep(0.3, 1.05, p.y));
  paint(disc(p - vec2(1.42, 0.82), 0.07), vec3(1, 0.95, 0.7));

  float x = p.x + 0.02 * time;
  vec2 q = vec2(repeat(x, 0.62), p.y - 0.74 - 0.17 * chance(x, 0.62));
  float puffs = min(disc(q, 0.055), disc(vec2(abs(q.x + 0.005) - 0.065, q.y + 0.02), 0.038));
  paint(max(puffs, -q.y - 0.035), white);

  for (int i = 0; i < 2; ++i) {
    x = p.x + 0.035 * time + 0.55 * i;
    q = vec2(repeat(x, 1.1), p.y - 0.72 + 0.07 * i + 0.08 * chance(x, 1.1));
    float mountain = peak(q, 0.95);
    paint(mountain, vec3(0.6, 0.6, 0.78) - 0.06 * i);
    paint(max(mountain, 0.25 * q.y + q.x), vec3(0.68, 0.67, 0.83) - 0.06 * i);
    paint(max(mountain, 0.7 * (abs(repeat(q.x, 0.045)) - 0.085 - q.y)), white);
  }

  for (int i = 0; i < 2; ++i) {
    x = p.x + (0.07 + 0.05 * i) * time + 7 * i;
    float level = 0.37 - 0.11 * i, spacing = 0.11 + 0.05 * i;
    vec3 leaf = mix(vec3(0.42, 0.66, 0.56), vec3(0.24, 0.56, 0.34), i);
    q = vec2(repeat(x, spacing), p.y - level - ridge(x - repeat(x, spacing)));
    float tall = spacing * (0.45 + 0.5 * chance(x, spacing));
    if (chance(x + 30 * spacing, spacing) > 0.35) {
      paint(max(abs(q.x) - 0.004, q.y - tall / 2), leaf * 0.45);
      for (int tier = 0; tier < 3; ++tier) {
        float top = tall * (0.66 + 0.22 * tier);
        float hem = top - tall * (0.5 - 0.05 * tier);
        paint(max(peak(q - vec2(0, top), 1.5), hem - q.y), leaf * (0.68 + 0.08 * tier));
      }
    }
    paint(p.y - level - ridge(x), leaf);
  }

  // A windmill, and a balloon.
  q = vec2(repeat(p.x + 0.2 * time + 0.1, 2.4), p.y - 0.46);
  outlined(max(abs(q.x) - 0.035 + 0.12 * q.y, q.y), vec3(0.95, 0.9, 0.8));
  outlined(max(peak(q - vec2(0, 0.06), 1.3), -q.y - 0.005), vec3(0.8, 0.3, 0.25));
  outlined(box(q + vec2(0, 0.27), vec2(0.017, 0.04)), vec3(0.5, 0.3, 0.2));
  float angle = repeat(atan(q.y, q.x) + 0.7 * time, 1.5708);
  vec2 sail = length(q) * vec2(cos(angle), sin(angle)) - vec2(0.125, 0.022);
  float cloth = box(sail, vec2(0.08, 0.02));
  outlined(cloth, white);
  paint(max(cloth, abs(repeat(sail.x, 0.032)) - 0.002), vec3(0.55, 0.35, 0.2));
  paint(box(sail + vec2(0.02, 0.022), vec2(0.11, 0.005)), ink);
  outlined(disc(q, 0.011), gold);
  q = p - vec2(0.8 + 0.25 * sin(0.17 * time), 0.8 + 0.03 * sin(0.6 * time));
  paint(box(vec2(abs(q.x) - 0.014, q.y + 0.1), vec2(0.002, 0.03)), ink);
  outlined(box(q + vec2(0, 0.135), vec2(0.018, 0.012)), vec3(0.7, 0.45, 0.22));
  float balloon = disc(q, 0.085), width = sqrt(max(0.0073 - q.y * q.y, 1e-5));
  outlined(balloon, vec3(0.92, 0.28, 0.3));
  paint(max(balloon, abs(repeat(q.x + 0.35 * width, 0.7 * width)) - 0.17 * width), white);

  // Bricks under grass, coins, and the hero.
  x = p.x + 0.2 * time;
  paint(p.y - 0.15, vec3(0.25, 0.17, 0.2));
  float along = x + 0.045 * floor(p.y / 0.05);
  float brick = box(vec2(repeat(along, 0.09), repeat(p.y, 0.05)), vec2(0.041, 0.021));
  paint(max(brick, p.y - 0.15), vec3(0.72, 0.45, 0.36) * (0.8 + 0.2 * chance(along, 0.09)));
  paint(max(p.y - 0.158, 0.7 * (0.125 + abs(repeat(x, 0.03)) - p.y)), vec3(0.45, 0.78, 0.3));
  q = vec2(repeat(x, 0.14), p.y - 0.25 - 0.06 * chance(x, 0.56));
  if (p.x - q.x > 0.52 && mod(x, 0.84) < 0.56) {
    outlined(disc(q, 0.024), gold);
    paint(box(q, vec2(0.004, 0.012)), gold * 0.65);
  }
  q = p - vec2(0.5, 0.2 + 0.12 * abs(sin(3 * time)));
  outlined(max(disc(q, 0.055), -q.y - 0.038), vec3(0.68, 0.4, 0.95));
  q = vec2(abs(q.x - 0.014) - 0.017, q.y - 0.008);
  paint(disc(q, 0.014), white);
  paint(disc(q, 0.0065), ink);
  result = vec4(color, 1);
})";

// Doubles `source` with the Catmull-Rom kernel.
inline constexpr char bicubic_shader[] = R"(#version 330
uniform ivec2 size;
uniform sampler2D source;
out vec4 result;

void main() {
  // An even pixel lies a quarter of a source pixel before its own; an odd one mirrors that.
  const vec4 weights = vec4(-3, 29, 111, -9) / 128;
  ivec2 pixel = ivec2(gl_FragCoord.xy), direction = 1 - 2 * (pixel & 1);
  result = vec4(0);
  for (int y = 0; y < 4; ++y) {
    for (int x = 0; x < 4; ++x) {
      ivec2 tap = clamp(pixel / 2 + (ivec2(x, y) - 2) * direction, ivec2(0), size / 2 - 1);
      result += weights[x] * weights[y] * texelFetch(source, tap, 0);
    }
  }
})";
