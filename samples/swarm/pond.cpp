#include "pond.h"

#include <imgui.h>

#include <algorithm>
#include <random>

namespace {

constexpr float whisker_reach = 0.2f;
constexpr float slowest = 0.2f, fastest = 0.55f, turn_rate = 5;  // a second
constexpr float least_ring = 0.05f, most_ring = 0.3f;
constexpr float body_segment = 0.0065f;

float pixels_per_unit() {
  const ImVec2 size = ImGui::GetIO().DisplaySize;
  return std::max({size.x * 9 / 16, size.y, 1.0f});
}

ImVec2 to_screen(Vector point) {
  const ImVec2 size = ImGui::GetIO().DisplaySize;
  point *= pixels_per_unit();
  return {size.x / 2 + point.real(), size.y / 2 + point.imag()};
}

void draw_fish(ImDrawList& list, const Fish& fish) {
  // From gold near the lure to blue far out.
  const float out = (fish.ring - least_ring) / (most_ring - least_ring);
  const ImU32 color = ImColor(1 - 0.8f * out * out, 0.62f + out * (0.9f - 0.9f * out),
                              0.2f + 0.8f * std::sqrt(out), 0.92f);
  const Vector side = fish.heading * Vector(0, 0.0032f);
  const Vector fin = (fish.body[3] - fish.body[2]) * Vector(0, 0.5f);
  list.AddQuadFilled(to_screen(fish.position + 0.002f * fish.heading),
                     to_screen(fish.body[0] + side), to_screen(fish.body[2]),
                     to_screen(fish.body[0] - side), color);
  list.AddTriangleFilled(to_screen(fish.body[1]), to_screen(fish.body[3] - fin),
                         to_screen(fish.body[3] + fin), color & IM_COL32(255, 255, 255, 127));
}

}  // namespace

float random_signed() {
  static std::minstd_rand generator(std::random_device{}());
  return std::uniform_real_distribution<float>(-1, 1)(generator);
}

Pond::Pond(int count)
    : fish(static_cast<size_t>(count)), rocks_{{{-0.62f, 0.06f}, 0.1f},  {{-0.3f, 0.3f}, 0.07f},
                                               {{-0.22f, -0.2f}, 0.12f}, {{0.07f, 0.2f}, 0.055f},
                                               {{0.2f, -0.33f}, 0.05f},  {{0.42f, 0.28f}, 0.11f},
                                               {{0.62f, -0.17f}, 0.08f}, {{0.3f, -0.03f}, 0.04f}} {
  scatter();
}

void Pond::scatter() {
  for (Fish& one : fish) {
    one.position = {0.85f * random_signed(), 0.48f * random_signed()};
    one.heading = std::polar(1.0f, 3.1416f * random_signed());
    one.ring = std::lerp(least_ring, most_ring, (random_signed() + 1) / 2);
    one.pace = 1 + random_signed() / 4;
    one.body.fill(one.position);
  }
}

Senses Pond::sense(const Fish& one) const {
  static const auto whiskers = [] {
    std::vector<Vector> turns;
    for (const float angle : {-1.3f, -0.7f, -0.25f, 0.0f, 0.25f, 0.7f, 1.3f}) {
      turns.push_back(std::polar(1.0f, -angle));
    }
    return turns;
  }();
  const Vector to_lure = (lure - one.position) * std::conj(one.heading);
  const float distance = std::abs(to_lure) + 1e-6f;
  Senses senses{to_lure.real() / distance, to_lure.imag() / distance,
                std::tanh(6 * (distance - one.ring))};
  for (const Rock& rock : rocks_) {
    const Vector to_rock = (rock.center - one.position) * std::conj(one.heading);
    for (size_t i = 0; i < whiskers.size(); ++i) {
      const Vector seen = to_rock * whiskers[i];  // along the whisker, and across it
      const float half_chord_squared = rock.radius * rock.radius - seen.imag() * seen.imag();
      if (half_chord_squared < 0 || seen.real() < 0) continue;
      const float hit = seen.real() - std::sqrt(half_chord_squared);
      senses[3 + i] = std::clamp(1 - hit / whisker_reach, senses[3 + i], 1.0f);
    }
  }
  return senses;
}

void Pond::swim(Fish& one, float turn, float thrust, float seconds) const {
  one.heading = std::polar(1.0f, std::arg(one.heading) + turn * turn_rate * seconds);
  one.position += one.heading * std::lerp(slowest, fastest, (thrust + 1) / 2) * one.pace * seconds;
  for (const Rock& rock : rocks_) {
    const Vector out = one.position - rock.center;
    if (std::norm(out) >= rock.radius * rock.radius) continue;
    one.position = rock.center + std::polar(rock.radius, std::arg(out));
  }
  for (Vector ahead = one.position; Vector & joint : one.body) {
    ahead = joint = ahead + (joint - ahead) * (body_segment / (std::abs(joint - ahead) + 1e-9f));
  }
}

float Pond::mean_distance() const {
  float sum = 0;
  for (const Fish& one : fish) sum += std::abs(lure - one.position);
  return sum / static_cast<float>(fish.size());
}

Vector Pond::from_screen(float x, float y) {
  const ImVec2 middle = to_screen({});
  return Vector(x - middle.x, y - middle.y) / pixels_per_unit();
}

void Pond::draw() const {
  ImDrawList& list = *ImGui::GetBackgroundDrawList();
  const auto disc = [&](Vector center, float radius, ImU32 color) {
    list.AddCircleFilled(to_screen(center), radius * pixels_per_unit(), color, 64);
  };
  const ImU32 shallow = IM_COL32(14, 44, 68, 255);
  const ImU32 deep = IM_COL32(6, 14, 32, 255);
  list.AddRectFilledMultiColor({0, 0}, ImGui::GetIO().DisplaySize, shallow, shallow, deep, deep);
  for (int i = 0; i < 18; ++i) {
    disc(lure, 0.16f * std::pow(0.84f, static_cast<float>(i)), IM_COL32(255, 214, 140, 7));
  }
  for (const Rock& rock : rocks_)
    disc(rock.center + Vector(0.008f, 0.014f), rock.radius, IM_COL32(0, 4, 12, 110));
  for (const Fish& one : fish) draw_fish(list, one);
  for (const Rock& rock : rocks_) {
    disc(rock.center, rock.radius, IM_COL32(44, 60, 82, 255));
    disc(rock.center - Vector(0.06f, 0.1f) * rock.radius, 0.82f * rock.radius,
         IM_COL32(58, 77, 102, 255));
    disc(rock.center - Vector(0.16f, 0.26f) * rock.radius, 0.48f * rock.radius,
         IM_COL32(70, 91, 118, 255));
  }
  disc(lure, 0.008f, IM_COL32(255, 244, 214, 255));
}
