// ImportSettings to JSON and back. One list of keys for each struct serves both ways.
//
// Files of every version stay readable: never remove a key or change its meaning. A new key or
// value raises `settings_version`, which is then written only into the files that use it.
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "hunch/import_settings.h"
#include "internal.h"
#include "settings/text_file.h"

namespace hunch {
namespace {

// With floats for its numbers, 0.485 is written back as 0.485.
using Json = nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool, int64_t,
                                  uint64_t, float>;

constexpr int64_t settings_version = 2;

// The names of each enumeration's values, in order.
using Names = std::vector<const char*>;
Names names_of(WeightFormat /*any*/) { return {"f32", "f16", "int8"}; }
Names names_of(Layout /*any*/) { return {"unspecified", "nchw", "nhwc"}; }
Names names_of(Channel /*any*/) { return {"none", "red", "green", "blue", "alpha", "luma"}; }
Names names_of(ColorSpace /*any*/) { return {"srgb", "linear"}; }
Names names_of(Fit /*any*/) { return {"stretch", "letterbox"}; }

// Each calls `key(name, member)` for all of a struct's keys.
void keys_of(const Crop& /*any*/, const auto& key) {
  key("x", &Crop::x);
  key("y", &Crop::y);
  key("width", &Crop::width);
  key("height", &Crop::height);
  key("angle", &Crop::angle);
}

void keys_of(const TextureOptions& /*any*/, const auto& key) { for_each_texture_option(key); }

void keys_of(const FeedBackSettings& /*any*/, const auto& key) {
  key("output", &FeedBackSettings::output);
  key("shape", &FeedBackSettings::shape);
  key("values", &FeedBackSettings::values);
}

void keys_of(const InputSettings& /*any*/, const auto& key) {
  key("shape", &InputSettings::shape);
  key("texture", &InputSettings::texture);
  key("bake_normalization", &InputSettings::bake_normalization);
  key("feed_back", &InputSettings::feed_back);
  key("name", &InputSettings::name);
}

void keys_of(const OutputSettings& /*any*/, const auto& key) {
  key("labels", &OutputSettings::labels);
  key("texture", &OutputSettings::texture);
  key("name", &OutputSettings::name);
}

void keys_of(const ImportSettings& /*any*/, const auto& key) {
  key("weights", &ImportSettings::weights);
  key("stand_ins", &ImportSettings::stand_ins);
  key("signature", &ImportSettings::signature);
  key("dimensions", &ImportSettings::dimensions);
  key("keep_outputs", &ImportSettings::keep_outputs);
  key("metadata", &ImportSettings::metadata);
  key("inputs", &ImportSettings::inputs);
  key("outputs", &ImportSettings::outputs);
}

/// The lowest version that has all the keys that `settings` use.
int64_t version_of(const ImportSettings& settings) {
  const auto is_newer = [](const auto& entry) {
    return !entry.second.name.empty() ||
           (entry.second.texture && entry.second.texture->raw.given());
  };
  return !settings.signature.empty() || std::ranges::any_of(settings.inputs, is_newer) ||
                 std::ranges::any_of(settings.outputs, is_newer)
             ? 2
             : 1;
}

template <class T>
concept Wrapped = std::same_as<T, Option<decltype(T::value)>>;
template <class T>
concept PerChannel = requires(std::span<const float> values) {
  T::from(values);
};
template <class T>
concept Map = requires {
  typename T::mapped_type;
};
template <class T>
concept Optional = requires(T value) {
  value.has_value();
};
template <class T>
concept Sequence = std::ranges::random_access_range<T> && !std::same_as<T, std::string>;

void expect(bool holds, std::string_view expected, const Json& found) {
  if (holds) return;
  fail(ErrorCode::bad_format, "expected {}, found {:.60}", expected,
       found.is_object()  ? "an object"
       : found.is_array() ? text("a list of {}", found.size())
                          : found.dump());
}

template <class T>
void read_value(const Json& json, T& value);

template <class T>
void read_member(const std::string& name, const Json& json, T& value) {
  with_context([&] { return text("'{}'", name); }, [&] { read_value(json, value); });
}

template <class T>
void read_struct(const Json& json, T& value) {
  expect(json.is_object(), "an object", json);
  for (const auto& item : json.items()) {
    Names known;
    keys_of(value, [&](const char* name, auto member) {
      known.push_back(name);
      if (item.key() == name) read_member(name, item.value(), value.*member);
    });
    if (std::ranges::find(known, item.key()) != known.end()) continue;
    fail(ErrorCode::bad_format, "unknown key '{}'; the keys here are {}", item.key(), join(known));
  }
}

template <class T>
void read_sequence(const Json& json, T& value) {
  expect(json.is_array(), "a list", json);
  if constexpr (requires { value.resize(0); }) value.resize(json.size());
  expect(json.size() <= value.size(), text("a list of at most {}", value.size()), json);
  for (size_t i = 0; i < json.size(); ++i) {
    with_context([&] { return text("item {}", i); }, [&] { read_value(json[i], value[i]); });
  }
}

template <PerChannel T>
void read_channel_values(const Json& json, T& value) {
  std::array<float, 4> values{};
  read_sequence(json.is_number() ? Json::array({json}) : json, values);
  value = T::from(std::span(values).first(json.size()));
}

template <class T>
void read_integer(const Json& json, T& value) {
  // Scripts write 240.0. From 2^24 on, a float may have lost digits.
  if (const float real = json.is_number_float() ? json.get<float>() : NAN;
      std::abs(real) < 0x1p24F && real == std::trunc(real)) {
    return read_integer(Json(static_cast<int64_t>(real)), value);
  }
  const bool fits = json.is_number_unsigned()
                        ? std::in_range<T>(json.get<uint64_t>())
                        : json.is_number_integer() && std::in_range<T>(json.get<int64_t>());
  expect(fits, text("a whole number of {} bits", sizeof(T) * 8), json);
  value = json.get<T>();
}

template <class T>
void read_value(const Json& json, T& value) {
  if constexpr (std::same_as<T, bool>) {
    expect(json.is_boolean(), "true or false", json);
    value = json.get<bool>();
  } else if constexpr (std::integral<T>) {
    read_integer(json, value);
  } else if constexpr (std::same_as<T, float>) {
    expect(json.is_number(), "a finite number", json);
    value = json.get<float>();
  } else if constexpr (std::same_as<T, std::string>) {
    expect(json.is_string(), "a string", json);
    value = json.get<std::string>();
  } else if constexpr (std::is_enum_v<T>) {
    const Names names = names_of(value);
    const auto found = std::ranges::find(names, json.is_string() ? json.get<std::string>() : "");
    expect(found != names.end(), text("one of {}", join(names)), json);
    value = static_cast<T>(found - names.begin());
  } else if constexpr (Wrapped<T>) {
    value = T();
    read_value(json, value.value);
  } else if constexpr (PerChannel<T>) {
    read_channel_values(json, value);
  } else if constexpr (std::same_as<T, Crop>) {
    value = Crop();
    read_struct(json, value);
  } else if constexpr (Optional<T>) {
    if (!json.is_null()) read_value(json, value.emplace());
  } else if constexpr (Map<T>) {
    expect(json.is_object(), "an object", json);
    for (const auto& item : json.items()) read_member(item.key(), item.value(), value[item.key()]);
  } else if constexpr (Sequence<T>) {
    read_sequence(json, value);
  } else {
    read_struct(json, value);
  }
}

template <class T>
Json json_of(const T& value) {
  if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
    return value;
  } else if constexpr (std::is_enum_v<T>) {
    const Names names = names_of(value);
    const auto index = static_cast<size_t>(value);
    return index < names.size() ? Json(names[index]) : Json(index);
  } else if constexpr (Wrapped<T>) {
    return json_of(value.value);
  } else if constexpr (Optional<T>) {
    return value ? json_of(*value) : Json();
  } else if constexpr (Sequence<T>) {
    Json list = Json::array();
    for (const auto& item : value) list.push_back(json_of(item));
    return list;
  } else {
    Json object = Json::object();
    if constexpr (Map<T>) {
      for (const auto& [name, item] : value) object[name] = json_of(item);
    } else {
      keys_of(value, [&](const char* name, auto member) {
        if (is_given(value.*member)) object[name] = json_of(value.*member);
      });
    }
    return object;
  }
}

ImportSettings read_settings(std::string_view content) {
  constexpr int max_depth = 16;
  constexpr size_t max_keys = 10'000;  // an object that keeps their order is searched for each
  Json json = parse_strictly<Json>(as_utf8(content), max_depth, max_keys);
  expect(json.is_object(), "an object", json);
  int64_t version = 1;
  if (json.contains("version")) read_member("version", json["version"], version);
  if (version < 1) fail(ErrorCode::bad_format, "'version': expected 1 or more, found {}", version);
  require_supported(
      version <= settings_version,
      "it was made by a newer Hunch, and has version {}, where this build reads up to {}", version,
      settings_version);
  json.erase("version");
  ImportSettings settings;
  read_struct(json, settings);
  return settings;
}

}  // namespace

const char* to_string(WeightFormat format) {
  return format == WeightFormat::int8 ? "int8" : format == WeightFormat::f16 ? "f16" : "f32";
}

std::string ImportSettings::path_for(std::string_view source) {
  return std::string(source) + ".import.json";
}

Result<ImportSettings> ImportSettings::load_for(std::string_view source) {
  return guarded([&] {
    const std::string path = path_for(source);
    std::error_code ignored;
    const bool exists =
        std::filesystem::exists(std::filesystem::symlink_status(to_path(path), ignored));
    return exists ? unwrap(load(path)) : ImportSettings();
  });
}

Result<ImportSettings> ImportSettings::load(std::string_view path) {
  return guarded([&] {
    const SharedBytes file = read_file(path);
    return with_context(path, [&] { return read_settings(as_text(file.bytes)); });
  });
}

Result<ImportSettings> ImportSettings::from_json(std::string_view json) {
  return guarded(
      [&] { return with_context("import settings", [&] { return read_settings(json); }); });
}

Status ImportSettings::save(std::string_view path) const {
  return guarded([&] {
    const std::string content = with_context([&] { return text("cannot save '{}'", path); },
                                             [&] { return unwrap(to_json()); });
    write_file_atomically(path, std::as_bytes(std::span(content)));
  });
}

Result<std::string> ImportSettings::to_json() const {
  return guarded([&] {
    Json json = Json::object();
    json["version"] = version_of(*this);
    json.update(json_of(*this));
    std::string content;
    try {
      content = json.dump(2) + '\n';
    } catch (const Json::exception& error) {
      fail(ErrorCode::invalid_argument, "import settings: a text is not UTF-8: {}",
           json_cause(error));
    }
    // What is saved always loads: a NaN, for one, would be written as null.
    if (const Result<ImportSettings> back = from_json(content); !back) {
      fail(ErrorCode::invalid_argument, "{}", back.error().message);
    }
    return content;
  });
}

}  // namespace hunch
