#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "editor/document/comparison.h"
#include "editor/document/picture.h"
#include "models.h"
#include "tools/io/amounts.h"

namespace hunch::test {
namespace {

using namespace editor;

Tensor counting(const Shape& shape) {
  std::vector<float> values(static_cast<size_t>(shape.count()));
  std::iota(values.begin(), values.end(), 0.f);
  return floats(shape, values);
}

TEST_CASE("statistics leave NaN and infinities out, and count them") {
  const io::Statistics found =
      io::measure(floats({8}, {2, NAN, 4, -INFINITY, 0, 6, NAN, INFINITY}));
  CHECK(found.range.low == 0);
  CHECK(found.range.high == 6);
  CHECK(found.mean == 3);
  CHECK(found.deviation == doctest::Approx(std::sqrt(5.0)));
  CHECK(std::vector{found.nans, found.infinities, found.zeros} == std::vector<int64_t>{2, 2, 1});
  CHECK(std::vector{found.first_nan, found.first_infinity, found.lowest, found.highest} ==
        std::vector<int64_t>{1, 3, 4, 5});
  CHECK(io::measure(floats({0}, {})).range.empty());
  const double large[] = {1e15 + 1, 1e15 + 3};
  CHECK(io::measure({large, {2}}).deviation == 1);
}

TEST_CASE("extreme values get a bin and a colour") {
  const double values[] = {-1.7e308, 0, 1.7e308};
  const io::MeasuredTensor value(unwrap(Tensor::copy_of({values, {3}})));
  CHECK(value.histogram.front() == 1);
  CHECK(value.histogram.back() == 1);
  const ColorScale scale(value.statistics);
  CHECK(scale(values[0]) != scale(values[2]));
  CHECK(scale(NAN) == ColorScale::nan_color);
}

TEST_CASE("the range of a stretch is exact across blocks") {
  const io::MeasuredTensor value(counting({2000}));
  for (const auto& [first, count] :
       {std::pair(0, 2000), {255, 258}, {3, 300}, {256, 512}, {700, 1}}) {
    const io::Interval range = value.range_of(first, 1, count);
    CHECK(range.low == first);
    CHECK(range.high == first + count - 1);
  }
  CHECK(value.range_of(0, 2, 511).high == 1020);
}

TEST_CASE("an image's sides are found in either layout") {
  const auto axes = [](const Shape& shape, Layout layout = Layout::unspecified) {
    const Slicing slicing = Slicing::natural(shape, layout);
    return std::vector{slicing.row_axis, slicing.column_axis, slicing.channel_axis()};
  };
  CHECK(axes({1, 3, 20, 30}) == std::vector{2, 3, 1});
  CHECK(axes({1, 20, 30, 3}) == std::vector{1, 2, 3});
  CHECK(axes({1, 20, 30, 16}, Layout::nhwc) == std::vector{1, 2, 3});
  CHECK(axes({1, 10}) == std::vector{-1, 1, -1});
  CHECK(axes({}) == std::vector{-1, -1, -1});
}

TEST_CASE("a grid of channels shows each element of its slice once, where it says") {
  const io::MeasuredTensor value(counting({2, 5, 3, 4}));
  Slicing slicing = Slicing::natural(value.tensor.shape(), Layout::nchw);
  slicing.index[0] = 1;
  const Picture picture(value, slicing, PictureKind::channels, 1.5);
  std::vector<Pixel> pixels(static_cast<size_t>(picture.width() * picture.height()));
  picture.paint({}, {}, static_cast<size_t>(picture.width()), pixels);
  const ColorScale scale(value.statistics);
  std::vector<int64_t> shown;
  for (int64_t i = 0; const Pixel pixel : pixels) {
    const std::pair place(i % picture.width(), i / picture.width());
    ++i;
    const std::optional<int64_t> element = picture.element_at(place.first, place.second);
    CHECK(pixel == (element ? scale(static_cast<double>(*element)) : 0));
    if (!element) continue;
    CHECK(picture.place_of(*element) == place);
    shown.push_back(*element);
  }
  std::ranges::sort(shown);
  std::vector<int64_t> expected(60);
  std::iota(expected.begin(), expected.end(), 60);
  CHECK(shown == expected);
  CHECK(!picture.place_of(59));
}

TEST_CASE("an RGB picture takes its colours from the channels") {
  const io::MeasuredTensor value(floats({3, 2, 2}, {1, 0, 0, 0, 0, 1, 0, NAN, 0, 0, 0.5f, 0}));
  std::vector<Pixel> pixels(4);
  Picture(value, Slicing::natural(value.tensor.shape(), Layout::nchw), PictureKind::rgb, 1)
      .paint({}, {}, 2, pixels);
  CHECK(pixels == std::vector<Pixel>{0xff0000ff, 0xff00ff00, 0xff7f0000, ColorScale::nan_color});
}

TEST_CASE("two NaNs agree, and one does not") {
  const Tensor own = floats({3}, {NAN, INFINITY, 4});
  CHECK(difference_between(own, own).relative == 0);
  CHECK(difference_between(own, floats({3}, {NAN, INFINITY, 3})).relative == 0.25);
  const Difference found = difference_between(own, floats({3}, {1, INFINITY, 4}));
  CHECK(std::isinf(found.relative));
  CHECK(found.worst_element == 0);
}

TEST_CASE("times keep three digits as they round up") {
  CHECK(io::time_text(850e-9) == "850 ns");
  CHECK(io::time_text(999.7e-6) == "1.00 ms");
  CHECK(io::time_text(9.999e-3) == "10.0 ms");
}

}  // namespace
}  // namespace hunch::test
