// The backdrop: stars, an aurora, the moon and four ridges. It is drawn once.
float hash(vec2 p) { return fract(sin(dot(p, vec2(41.3, 289.1))) * 15731.7); }

float noise(vec2 p) {
  vec2 i = floor(p), f = smoothstep(0.0, 1.0, fract(p));
  return mix(mix(hash(i), hash(i + vec2(1, 0)), f.x),
             mix(hash(i + vec2(0, 1)), hash(i + vec2(1, 1)), f.x), f.y);
}

float rough(vec2 p) {
  return 0.55 * noise(p) + 0.25 * noise(2.1 * p) + 0.13 * noise(4.3 * p) + 0.07 * noise(9.7 * p);
}

vec4 effect(vec4 tint, Image unused, vec2 uv, vec2 pixel) {
  vec2 p = pixel / love_ScreenSize.y;
  vec3 haze = vec3(0.30, 0.19, 0.40);
  vec3 color = mix(vec3(0.015, 0.02, 0.07), haze, pow(min(p.y / 0.72, 1.0), 2.4));

  vec2 cell = floor(p * 60.0), inside = fract(p * 60.0) - 0.2 - 0.6 * vec2(hash(cell), hash(-cell));
  color += pow(hash(cell + 7.0), 22.0) * (1.0 - smoothstep(0.0, 0.17, length(inside))) * (1.0 - p.y);

  float above = 0.40 - 0.13 * p.x + 0.05 * sin(p.x * 5.0) - p.y;
  float curtain = smoothstep(-0.05, 0.02, above) * exp(-9.0 * max(above, 0.0));
  color += curtain * rough(vec2(p.x * 14.0 + p.y * 4.0, p.y)) * vec3(0.03, 0.26, 0.21);

  float moon = length(p - vec2(1.33, 0.19));
  color += vec3(0.25, 0.27, 0.40) * exp(-9.0 * moon);
  color = mix(vec3(0.95, 0.94, 1.0) - 0.25 * rough(p * 40.0), color, smoothstep(0.058, 0.061, moon));

  for (float ridge = 0.0; ridge < 4.0; ++ridge) {
    float top = 0.46 + 0.11 * ridge + (0.26 - 0.06 * ridge) * rough(vec2(p.x * 3.4, ridge * 5.0));
    if (ridge == 3.0) top -= 0.06 * exp(-22.0 * (p.x - 0.8) * (p.x - 0.8));
    vec3 rock = mix(0.55 * haze, vec3(0.015, 0.015, 0.04), pow(ridge / 3.0, 0.7));
    rock += haze * 0.35 * (3.0 - ridge) * max(p.y - top, 0.0);
    color = mix(color, rock, smoothstep(0.0, 0.003, p.y - top));
  }
  return vec4(color + hash(pixel) / 255.0, 1.0);
}
