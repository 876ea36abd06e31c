#include "backends/cpu/narrow/requantization.h"

#include <algorithm>
#include <cmath>

namespace hunch {
namespace {

using kernels::Element;

/// A Map whose operand `a` is all of a buffer, and whose result lies in memory as that does.
struct MapLink : MapOperation {
  int node;
};

std::optional<MapLink> link_after(const Value& value, const Nodes& nodes, Uses& uses,
                                  int reader = -1) {
  const Buffer& buffer = value.builder->sketch().buffer(value);
  if (reader < 0) {
    if (buffer.kind != Buffer::Kind::temporary || buffer.preserved ||
        uses.readers(value).size() != 1) {
      return std::nullopt;
    }
    reader = uses.readers(value)[0];
  }
  std::optional<MapOperation> map = operation_of(nodes[static_cast<size_t>(reader)]);
  if (!map) return std::nullopt;
  const bool commutes =
      map->op == Op::add || map->op == Op::mul || map->op == Op::min || map->op == Op::max;
  if (commutes && map->b.values.buffer == value.buffer) std::swap(map->a, map->b);
  const Value& read = map->a.values;
  if (read.buffer != value.buffer || !read.offset.is(0) || !same_layout(read, map->result) ||
      !same(read.count(), buffer.count)) {
    return std::nullopt;
  }
  return MapLink{*map, reader};
}

/// The second operand for each of `columns`, if it is constant and differs only between them.
std::optional<std::vector<double>> column_numbers(const MapLink& link, size_t columns) {
  const Value& values = link.b.values;
  if (!values) return std::vector(columns, link.b.number);
  std::vector<double> numbers = axis_numbers(values);
  if (numbers.size() != columns || !link.result.stride(varying_axes(values)[0]).is(1)) {
    return std::nullopt;
  }
  return numbers;
}

void take(Requantization& r, const MapLink& link) {
  r.output.buffer = link.result.buffer;
  r.output.type = link.result.type;
  r.absorbed.push_back(link.node);
}

/// While the result is an int32.
bool absorb_integer(Requantization& r, const MapLink& link) {
  if (link.op == Op::cast) return link.type == Element::f32;
  if (link.op != Op::add || !r.offsets.empty()) return false;
  r.offsets = column_numbers(link, r.scales.size()).value_or(std::vector<double>());
  return !r.offsets.empty();
}

bool absorb_real(Requantization& r, const MapLink& link) {
  const Op op = link.op;
  if (link.type != Element::f32 || arity(op) != 2) return false;
  const double number = link.b.number;
  const bool uniform = !link.b.values && !std::isnan(number);
  if (op == Op::min || op == Op::max) {
    if (!uniform) return false;
    for (double* end : {&r.low, &r.high}) {
      *end = op == Op::max ? std::max(*end, number) : std::min(*end, number);
    }
    return true;
  }
  const bool scales = op == Op::mul || op == Op::div;
  const bool clamps = r.low > -HUGE_VAL || r.high < HUGE_VAL;
  if (clamps ? !scales || !uniform || number <= 0 : !scales && op != Op::add) return false;
  const auto numbers = column_numbers(link, r.scales.size());
  if (!numbers) return false;
  const auto apply = [&](double& x, double y) {
    x = op == Op::add ? x + y : op == Op::mul ? x * y : x / y;
  };
  for (size_t i = 0; i < numbers->size(); ++i) {
    if (scales) apply(r.scales[i], (*numbers)[i]);
    apply(r.biases[i], (*numbers)[i]);
  }
  if (clamps) {
    apply(r.low, number);
    apply(r.high, number);
  }
  return true;
}

/// Takes in all of: round, add a zero point if there is one, cast to 8 bits. Or else nothing.
void absorb_rounding(Requantization& r, const MapLink& rounding, const Nodes& nodes, Uses& uses) {
  std::optional<MapLink> moving;
  std::optional<MapLink> last = link_after(rounding.result, nodes, uses);
  if (last && last->op == Op::add && !last->b.values) {
    moving = last;
    last = link_after(moving->result, nodes, uses);
  }
  if (!last || last->op != Op::cast || std::isnan(r.low) || std::isnan(r.high)) return;
  r.encoding = make_encoding(last->type, moving ? moving->b.number : 0, r.low, r.high);
  if (!r.encoding) return;
  take(r, rounding);
  if (moving) take(r, *moving);
  take(r, *last);
}

}  // namespace

void Requantization::absorb(const Nodes& nodes, Uses& uses, int reader) {
  Sketch& sketch = output.builder->sketch();
  while (const auto link = link_after(output, nodes, uses, std::exchange(reader, -1))) {
    const bool integer = sketch.buffer(output).type == DataType::int32;
    if (!integer && link->op == Op::round) return absorb_rounding(*this, *link, nodes, uses);
    if (!(integer ? absorb_integer(*this, *link) : absorb_real(*this, *link))) return;
    take(*this, *link);
  }
}

bool Requantization::is_finite() const {
  const auto moderate = [](double number) { return std::abs(number) < 0x1p90; };
  return std::ranges::all_of(scales, moderate) && std::ranges::all_of(biases, moderate) &&
         low <= high;
}

bool Requantization::restores(const Coded& coded) const {
  const int flip = coded.stored == DataType::int8 ? 128 : 0;
  const double scale = coded.scale.number().value_or(0);
  return encoding && encoding->flip == flip && coded.zero.number() == encoding->zero - flip &&
         scale > 0x1p-90 && scale < 0x1p90 && std::ranges::count(scales, 1) == std::ssize(scales) &&
         std::ranges::count(biases, 0) == std::ssize(biases);
}

}  // namespace hunch
