#include "editor/app/input_sources.h"

#include <algorithm>
#include <limits>

#include "hunch/import.h"
#include "internal.h"
#include "tools/io/amounts.h"
#include "tools/io/elements.h"
#include "tools/io/files.h"
#include "tools/io/numbers.h"
#include "tools/io/tensor_file.h"

namespace hunch::editor {
namespace {

using Kind = InputSource::Kind;

/// A slip of the keyboard in an extent must not take all of the machine's memory.
constexpr int64_t most_made_elements = int64_t{1} << 28;

template <class T>
std::optional<T> typed_number(std::string_view word) {
  using Bounds = std::numeric_limits<T>;
  if constexpr (std::is_floating_point_v<T>) {
    const std::string name = fold_case(word);
    if (name == "nan") return Bounds::quiet_NaN();
    if (name == "inf" || name == "-inf")
      return name == "inf" ? Bounds::infinity() : -Bounds::infinity();
  }
  return io::parse_number(word, Bounds::lowest(), Bounds::max());
}

template <class T>
std::vector<T> numbers_in(std::string_view words) {
  constexpr std::string_view separators = " ,;[]\t\r\n";
  std::vector<T> numbers;
  for (size_t at = 0; (at = words.find_first_not_of(separators, at)) != std::string_view::npos;) {
    std::string_view word = words.substr(at, words.find_first_of(separators, at) - at);
    at += word.size();
    word = word == "true" ? "1" : word == "false" ? "0" : word;
    const std::optional<T> number = typed_number<T>(word);
    require_argument(number.has_value(), "'{}' is not a {}number", word,
                     std::is_integral_v<T> ? "whole " : "");
    numbers.push_back(*number);
  }
  return numbers;
}

Tensor typed_values(std::string_view words, DataType type) {
  const auto as_tensor = [&](const auto& numbers) {
    if (numbers.empty()) fail(ErrorCode::invalid_argument, "type at least one number");
    return io::convert({numbers.data(), {std::ssize(numbers)}}, type);
  };
  if (is_floating_point(type)) return as_tensor(numbers_in<double>(words));
  std::vector<int64_t> numbers = numbers_in<int64_t>(words);
  if (type != DataType::boolean || numbers.empty()) return as_tensor(numbers);
  Tensor truths = unwrap(Tensor::zeros(type, {std::ssize(numbers)}));
  for (int64_t i = 0; const int64_t number : numbers) io::set_element(truths, i++, number != 0);
  return truths;
}

Tensor made_tensor(const Port& input, const InputSource& source, const io::NamedExtents& extents) {
  const DataType type = io::guess_type(input);
  const Shape shape = input.descriptor.has_shape() ? io::guess_shape(input, extents)
                                                   : Shape(numbers_in<int64_t>(source.shape));
  if (shape.count() > most_made_elements) {
    fail(ErrorCode::limit_exceeded, "{} has more than the {} elements that the editor makes up",
         to_string(shape), most_made_elements);
  }
  std::mt19937_64 random(source.seed);
  if (source.kind == Kind::random) return io::made_up_tensor(type, shape, random);
  const std::string& words = source.kind == Kind::typed ? source.typed : source.constant;
  const bool is_real = input.descriptor.is_quantized();
  const Tensor pattern = typed_values(words, is_real ? DataType::float32 : type);
  Tensor tensor = unwrap(Tensor::zeros(pattern.data_type(), shape));
  if (tensor.count() % pattern.count() != 0) {
    fail(ErrorCode::invalid_argument, "{} do not evenly fill its {}",
         io::count_text(static_cast<size_t>(pattern.count()), "number"),
         io::count_text(static_cast<size_t>(tensor.count()), "element"));
  }
  for (auto rest = tensor.mutable_bytes(); !rest.empty();
       rest = rest.subspan(pattern.bytes().size())) {
    std::ranges::copy(pattern.bytes(), rest.begin());
  }
  return is_real ? same_values(tensor, {}, type, input.descriptor.quantization()) : tensor;
}

InputValue given_value(const Model& model, const Port& input, const InputSource& source) {
  if (source.kind == Kind::file) {
    if (source.path.empty()) fail(ErrorCode::invalid_argument, "choose a file");
    const io::InputFile file = io::read_input_file(source.path, input, source.texture);
    return {file.tensor, file.mapping.has_value()};
  }
  for (const FeedBack& link : model.feed_backs()) {
    if (link.input == input.id) return {initial_state(model, link, Limits{})};
  }
  fail(ErrorCode::invalid_argument, "the model does not keep this input as state");
}

}  // namespace

std::vector<InputValue> make_inputs(const Model& model, std::span<const InputSource> sources,
                                    io::NamedExtents extents) {
  const std::vector<Port> ports = model.inputs();
  std::vector<InputValue> values(ports.size());
  const auto is_given = [&](size_t i) {
    return sources[i].kind == Kind::file || sources[i].kind == Kind::initial_state;
  };
  const auto fill = [&](size_t i, auto make) {
    Result<InputValue> value = guarded(make);
    values[i] = value ? *std::move(value) : InputValue{.error = value.error().message};
    return values[i].error.empty();
  };
  for (size_t i = 0; i < ports.size(); ++i) {
    if (!is_given(i) || !fill(i, [&] { return given_value(model, ports[i], sources[i]); }))
      continue;
    if (sources[i].kind == Kind::file)
      io::note_extents(ports[i], values[i].tensor.shape(), extents);
  }
  for (size_t i = 0; i < ports.size(); ++i) {
    if (!is_given(i))
      fill(i, [&] { return InputValue{made_tensor(ports[i], sources[i], extents)}; });
    values[i].descriptor = ports[i].descriptor;
  }
  return values;
}

size_t input_for_file(const std::string& path, std::span<const Port> inputs,
                      std::span<const InputSource> sources) {
  const Result<NamedTensor> proto = import_tensor_proto(read_file(path).bytes);
  const std::string name = proto && !proto->name.empty() ? proto->name : io::stem_of(path);
  std::vector<size_t> order(inputs.size());
  for (size_t i = 0; i < order.size(); ++i) order[i] = i;
  std::ranges::stable_sort(order, {}, [&](size_t i) {
    return std::pair(inputs[i].name != name, sources[i].kind == Kind::file);
  });
  Error first{ErrorCode::invalid_argument, "the model has no inputs"};
  for (const size_t i : order) {
    const auto tried = guarded([&] { io::read_input_file(path, inputs[i], sources[i].texture); });
    if (tried) return i;
    if (i == order[0]) first = tried.error();
  }
  throw Failure(first);
}

}  // namespace hunch::editor
