#include "tools/io/amounts.h"

#include <cmath>

#include "internal.h"

namespace hunch::io {
namespace {

/// `value` is in the first unit, and each unit is a thousand of the one before.
std::string with_unit(double value, std::span<const char* const> units) {
  size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < units.size(); ++unit) value /= 1000;
  const int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return text("{:.{}f}{}", value, decimals, units[unit]);
}

}  // namespace

std::string time_text(double seconds) {
  constexpr const char* units[] = {" ns", " µs", " ms", " s"};
  return seconds == 0 ? "0" : with_unit(seconds * 1e9, units);
}

std::string amount_text(double amount) {
  constexpr const char* units[] = {"", " k", " M", " G", " T"};
  return with_unit(amount, units);
}

std::string number_text(double value) { return std::isnan(value) ? "NaN" : text("{:.5g}", value); }

std::string size_text(size_t bytes) {
  if (bytes < 1024) return text("{} B", bytes);
  const double kibibytes = static_cast<double>(bytes) / 1024;
  return kibibytes < 1024 ? text("{:.1f} KiB", kibibytes) : text("{:.1f} MiB", kibibytes / 1024);
}

std::string count_text(size_t count, std::string_view noun) {
  return text("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace hunch::io
