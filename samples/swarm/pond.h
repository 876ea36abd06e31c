// The game: fish, rocks and a lure. assets/swarm/train.py has the same rules.
#pragma once

#include <array>
#include <complex>
#include <vector>

/// From the middle of the pond, which is 1 high. Multiplying turns it.
using Vector = std::complex<float>;

/// The lure's direction (ahead, aside), how far outside its ring the fish is, and seven whiskers.
using Senses = std::array<float, 10>;

struct Fish {
  Vector position;
  Vector heading;  // of length 1
  float ring = 0;  // how far from the lure it likes to be
  float pace = 1;
  std::array<Vector, 4> body{};
};

struct Rock {
  Vector center;
  float radius = 0;
};

class Pond {
 public:
  explicit Pond(int count);

  /// Puts the fish all over the pond.
  void scatter();
  Senses sense(const Fish& one) const;
  /// `turn` and `thrust` run from -1 to 1.
  void swim(Fish& one, float turn, float thrust, float seconds) const;
  float mean_distance() const;

  /// Fills ImGui's background.
  void draw() const;
  static Vector from_screen(float x, float y);

  std::vector<Fish> fish;
  Vector lure;

 private:
  std::vector<Rock> rocks_;
};

/// From -1 to 1.
float random_signed();
