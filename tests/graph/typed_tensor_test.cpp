#include "hunch/typed_tensor.h"

#include <doctest/doctest.h>

#include <numeric>

#include "base/failure.h"
#include "hunch/context.h"

namespace hunch {
namespace {

template <class T>
std::vector<T> values(const TypedTensor<T>& tensor) {
  const std::span<const T> found = unwrap(tensor.span());
  return {found.begin(), found.end()};
}

template <class T>
void check_fails(const Result<T>& result, const char* cause) {
  REQUIRE(!result);
  INFO(result.error().message);
  CHECK(result.error().message.find(cause) != std::string::npos);
}

using Floats = std::vector<float>;

TEST_CASE("typed tensors: from a scalar, a span, zeros, or with no data") {
  const TensorInt seven = unwrap(TensorInt::scalar(7));
  CHECK(seven.shape().rank() == 0);
  CHECK(seven.data_type() == DataType::int32);
  CHECK(seven.at(0) == 7);
  CHECK(TensorBool::scalar(true)->at(0) == true);
  CHECK(values(unwrap(TensorByte::zeros({3}))) == std::vector<uint8_t>(3));
  CHECK(values(unwrap(TensorLong::from_span({0, 4}, {}))).empty());

  const float source[] = {1, 2, 3, 4, 5};
  CHECK(values(unwrap(TensorFloat::from_span({1, 2}, source, 3))) == Floats{4, 5});
  check_fails(TensorFloat::from_span({3}, source, 3),
              "needs 3 values from offset 3, but there are 5");
  check_fails(TensorFloat::from_span({0}, source, SIZE_MAX), "offset");
  check_fails(TensorFloat::from_span({-1}, source), "[-1]");
  check_fails(TensorFloat::from(seven), "should be float32, but is int32");

  TensorFloat later = unwrap(TensorFloat::without_data({5}));
  CHECK(later.count() == 5);
  CHECK(!later.is_pending());
  check_fails(later.span(), "no data");
  check_fails(later.complete_pending_operations(), "no data");
  check_fails(TensorFloat().at(0), "no data");
  check_fails(later.upload({source, 4}), "takes 20 bytes, but 16");
  unwrap(later.reshape({5, 1}));
  unwrap(later.upload(source));
  CHECK(later.at(4, 0) == 5.0f);
}

TEST_CASE("typed tensors: 1 to 8 indices, reshaping and copying") {
  std::vector<int32_t> ramp(256);
  std::iota(ramp.begin(), ramp.end(), 0);
  TensorInt tensor = unwrap(TensorInt::from_span({2, 2, 2, 2, 2, 2, 2, 2}, ramp));
  CHECK(tensor.at(1, 0, 1, 0, 0, 1, 1, 0) == 0b10100110);
  CHECK(tensor.at(200) == 200);
  const TensorInt shared = tensor;
  const TensorInt clone = unwrap(tensor.readback_and_clone());
  unwrap(tensor.reshape({4, 8, 8}));
  unwrap(tensor.set(-1, 3, 2, size_t{1}));
  CHECK(shared.shape().rank() == 8);
  CHECK(shared.at(209) == -1);
  CHECK(clone.at(209) == 209);
  check_fails(tensor.at(4, 0, 0), "[4, 0, 0] is not an index of a tensor of shape [4, 8, 8]");
  check_fails(tensor.at(0, -1, 0), "not an index");
  check_fails(tensor.at(0, 0), "not an index");
  check_fails(tensor.set(0, 256), "not an index");
  check_fails(tensor.reshape({255}), "cannot reshape");

  check_fails(tensor.copy_to(std::span(ramp).first(255)), "room for 255");
  unwrap(tensor.copy_to(ramp));
  CHECK(ramp == values(tensor));
  const BackendBuffer buffer = unwrap(tensor.buffer());
  CHECK(buffer.handle == tensor.span()->data());
  CHECK(buffer.size == 1024);

  TensorInt borrowed =
      unwrap(TensorInt::from(AnyTensor(unwrap(Tensor::borrow({ramp.data(), {1}})))));
  check_fails(borrowed.set(1, 0), "does not own");
}

struct Negation {
  static Worker make() {
    Model model;
    OutputSlot* x = unwrap(model.add_input("x", {DataType::float32, {"n"}}));
    unwrap(model.add_output("y", unwrap(model.add_layer("Neg", "neg", {x}))->output()));
    return unwrap(Context().make_worker(model));
  }
  /// The output of a run that is left under way.
  TensorFloat start(const Floats& x) {
    unwrap(worker.set_input("x", {x.data(), {std::ssize(x)}}));
    unwrap(worker.schedule());
    return unwrap(TensorFloat::of_output(worker, "y"));
  }
  Worker worker = make();
};

TEST_CASE_FIXTURE(Negation, "typed tensors: an output is pending until its run ends") {
  check_fails(TensorFloat::of_output(worker, "y"), "no run");
  check_fails(TensorFloat::of_output(worker, "z"), "no output named 'z'");
  TensorFloat first = start({1});
  unwrap(first.complete_pending_operations());
  CHECK(worker.idle());
  check_fails(TensorInt::of_output(worker, "y"), "should be int32");

  TensorFloat second = start({2, 3});
  CHECK(second.is_pending());
  CHECK(second.count() == -1);
  float target[2] = {};
  check_fails(second.span(), "output 'y' cannot be read: it is pending");
  check_fails(second.at(0), "pending");
  check_fails(second.copy_to(target), "pending");
  check_fails(second.buffer(), "pending");
  check_fails(second.reshape({2}), "pending");
  unwrap(first.complete_pending_operations());
  CHECK(!worker.idle());
  CHECK(values(first) == Floats{-1});

  unwrap(worker.finish());
  CHECK(second.shape() == Shape{2});
  CHECK(values(second) == Floats{-2, -3});
  check_fails(second.set(0, 0), "does not own");
  check_fails(second.upload(target), "read-only");
  check_fails(first.span(), "a later run has finished");
}

TEST_CASE("typed tensors: an output is also found by the name of its tensor") {
  Model model;
  OutputSlot* x = unwrap(model.add_input("x", {DataType::float32, {1}}));
  unwrap(model.add_output("y", unwrap(model.add_layer("Neg", "neg", {x}))->output()));
  unwrap(model.set_output_tensor_name("y", "negated"));
  Worker worker = unwrap(Context().make_worker(model));
  const float one = 1;
  unwrap(worker.set_input("x", {&one, {1}}));
  unwrap(worker.schedule());
  CHECK(unwrap(TensorFloat::of_output(worker, "negated")).is_pending());
  unwrap(worker.finish());
  CHECK(values(unwrap(TensorFloat::of_output(worker, "negated"))) == Floats{-1});
}

TEST_CASE_FIXTURE(Negation, "typed tensors: never show another run's values") {
  TensorFloat cancelled = start({1});
  worker.cancel();
  const TensorFloat next = start({2});
  CHECK(!cancelled.is_pending());
  check_fails(cancelled.complete_pending_operations(), "cancelled");
  {
    Worker moved = std::move(worker);
    unwrap(moved.finish());
    CHECK(values(next) == Floats{-2});
    CHECK(!cancelled.span());
  }
  check_fails(next.span(), "gone with its worker");
}

TEST_CASE_FIXTURE(Negation, "typed tensors: clones keep their values") {
  const TensorFloat waited = unwrap(start({1}).readback_and_clone());
  TensorFloat polled = unwrap(start({2, 3}).readback_and_clone_async());
  const TensorFloat neglected = polled;
  CHECK(polled.is_pending());
  check_fails(polled.span(), "pending");
  unwrap(worker.finish());
  CHECK(!polled.is_pending());
  unwrap(start({4}).complete_pending_operations());
  check_fails(neglected.span(), "a later run");
  worker = make();
  CHECK(values(waited) == Floats{-1});
  CHECK(polled.shape() == Shape{2});
  unwrap(polled.set(5, 0));
  CHECK(values(polled) == Floats{5, -3});
}

}  // namespace
}  // namespace hunch
