// Tensors.
#include "bindings/c/objects.h"
#include "hunch/typed_tensor.h"

using namespace hunch;
using namespace hunch::capi;

namespace {

struct TensorObject : Object {
  static constexpr Kind kind = Kind::tensor;
  explicit TensorObject(AnyTensor made) : tensor(std::move(made)) {}

  AnyTensor tensor;
};

AnyTensor& tensor_of(hunch_tensor handle) { return get<TensorObject>(handle).tensor; }

}  // namespace

hunch_status hunch_tensor_create(const hunch_view* view, hunch_tensor* tensor) {
  return call(__func__, tensor, "tensor", [&] {
    const TensorView v = to_view(view, "view");
    return make_handle<TensorObject>(
        AnyTensor(unwrap(v.data ? Tensor::copy_of(v) : Tensor::zeros(v.type, v.shape))));
  });
}

hunch_status hunch_tensor_create_without_data(const hunch_view* view, hunch_tensor* tensor) {
  return call(__func__, tensor, "tensor", [&] {
    const TensorView v = to_view(view, "view");
    return make_handle<TensorObject>(unwrap(AnyTensor::without_data(v.type, v.shape)));
  });
}

hunch_status hunch_worker_output_tensor(hunch_worker worker, hunch_binding output,
                                        hunch_tensor* tensor) {
  return call(__func__, tensor, "tensor", [&] {
    return make_handle<TensorObject>(
        unwrap(AnyTensor::of_output(worker_of(worker), BindingId{output})));
  });
}

hunch_status hunch_tensor_upload(hunch_tensor tensor, const void* data, size_t bytes) {
  return call(__func__,
              [&] { unwrap(tensor_of(tensor).upload_bytes(bytes_at(data, bytes, "data"))); });
}

hunch_status hunch_tensor_reshape(hunch_tensor tensor, const int64_t* shape, int32_t rank) {
  return call(__func__, [&] { unwrap(tensor_of(tensor).reshape(to_shape(shape, rank))); });
}

hunch_status hunch_tensor_describe(hunch_tensor tensor, hunch_view* view) {
  return call(__func__, [&] {
    const AnyTensor& found = tensor_of(tensor);
    const Shape shape = found.shape();
    result(view, "view") = from_view({found.data_type(), shape, nullptr});
    if (!shape.valid()) view->rank = -1;
  });
}

hunch_status hunch_tensor_view(hunch_tensor tensor, hunch_view* view) {
  return call(__func__, view, "view", [&] { return from_view(unwrap(tensor_of(tensor).view())); });
}

hunch_status hunch_tensor_buffer(hunch_tensor tensor, hunch_buffer* buffer) {
  return call(__func__, buffer, "buffer", [&] {
    const BackendBuffer b = unwrap(tensor_of(tensor).buffer());
    return hunch_buffer{static_cast<int32_t>(b.backend), b.handle, b.offset, b.size};
  });
}

hunch_status hunch_tensor_is_pending(hunch_tensor tensor, int32_t* pending) {
  return call(__func__, [&] { result(pending, "pending") = tensor_of(tensor).is_pending(); });
}

hunch_status hunch_tensor_complete(hunch_tensor tensor) {
  return call(__func__, [&] { unwrap(tensor_of(tensor).complete_pending_operations()); });
}

hunch_status hunch_tensor_readback(hunch_tensor tensor, int32_t wait, hunch_tensor* clone) {
  return call(__func__, clone, "clone", [&] {
    AnyTensor& source = tensor_of(tensor);
    return make_handle<TensorObject>(
        unwrap(wait != 0 ? source.readback_and_clone() : source.readback_and_clone_async()));
  });
}
