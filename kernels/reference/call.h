// How reference kernels see their operands: strided views of any element type.
#pragma once

#include <span>

#include "kernels/primitives.h"

namespace hunch::kernels {

int element_size(Element type);
bool is_real(Element type);
bool is_unsigned(Element type);

/// Offsets and strides count elements. A stride may be zero or negative.
struct View {
  std::byte* data = nullptr;
  Element type = Element::none;
  int rank = 0;
  const int64_t* shape = nullptr;
  const int64_t* strides = nullptr;

  /// False for an optional operand that is absent.
  explicit operator bool() const { return type != Element::none; }

  /// The product of the extents of axes [begin, end).
  int64_t count(int begin, int end) const;
  int64_t count() const { return count(0, rank); }
  /// The offset of the `index`th element, in row-major order, among axes [begin, end).
  int64_t offset(int64_t index, int begin, int end) const;
  int64_t offset(int64_t index) const { return offset(index, 0, rank); }

  /// These convert as Op::cast does. T is double, int64_t or uint64_t.
  template <class T>
  T get(int64_t offset) const;
  template <class T>
  void set(int64_t offset, T value) const;

  /// Copies one element of the same size.
  void set_from(int64_t offset, const View& source, int64_t source_offset) const;
};

/// One row along a view's last axis. That of an absent view reads as zeros.
class RowView {
 public:
  RowView(const View& view, int64_t row)
      : view_(view),
        start_(view ? view.offset(row, 0, view.rank - 1) : 0),
        stride_(view ? view.strides[view.rank - 1] : 0) {}
  int64_t size() const { return view_.shape[view_.rank - 1]; }
  double operator[](int64_t k) const { return view_ ? view_.get<double>(start_ + k * stride_) : 0; }
  void set(int64_t k, double value) const { view_.set(start_ + k * stride_, value); }

 private:
  const View& view_;
  int64_t start_;
  int64_t stride_;
};

inline constexpr int max_operands = 12;

struct Call {
  View in[max_operands];  // absent beyond the ones given
  View out[max_operands];
  int input_count = 0;
  const int64_t* sizes = nullptr;
  const void* raw_params = nullptr;
  const Env* env = nullptr;

  template <class T>
  const T& params() const {
    return *static_cast<const T*>(raw_params);
  }
  void report(Fault fault) const { *env->fault = fault; }
};

/// Calls `body` with a zero of the type in which to compute with elements of `type`.
template <class Body>
void with_number_type(Element type, Body body) {
  if (is_real(type)) {
    body(double{});
  } else if (is_unsigned(type)) {
    body(uint64_t{});
  } else {
    body(int64_t{});
  }
}

/// Sums and products that wrap for integers instead of overflowing.
inline double plus(double a, double b) { return a + b; }
inline double times(double a, double b) { return a * b; }
template <class T>
T plus(T a, T b) {
  return static_cast<T>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}
template <class T>
T times(T a, T b) {
  return static_cast<T>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}

/// The larger and the smaller of two numbers, where NaN wins.
template <class T>
T larger(T a, T b) {
  return a != a || a > b ? a : b;  // NOLINT(misc-redundant-expression)
}
template <class T>
T smaller(T a, T b) {
  return a != a || a < b ? a : b;  // NOLINT(misc-redundant-expression)
}

/// An operand as a plan stores it.
struct StoredView {
  Ref at;
  Element type = Element::none;
  int rank = 0;
  int64_t shape[max_dims] = {};
  int64_t strides[max_dims] = {};
};

struct ReferenceArgs {
  const Primitive* primitive = nullptr;
  const void* params = nullptr;
  std::span<const StoredView> inputs;
  std::span<const StoredView> outputs;
  const int64_t* sizes = nullptr;
  int64_t units = 0;
  int64_t units_per_tile = 1;
};

/// The Kernel that runs any primitive's reference. Its arguments are ReferenceArgs.
void run_reference(const void* args, const Env& env, int64_t first, int64_t last);

}  // namespace hunch::kernels
