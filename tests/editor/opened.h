// A Project on a file of a test's own.
#pragma once

#include <doctest/doctest.h>

#include <semaphore>

#include "editor/app/project.h"
#include "models.h"
#include "support/temporary_folder.h"

namespace hunch::test {

struct Opened {
  explicit Opened(std::string_view model) {
    write(path, model);
    project.open(path);
    finish();
  }

  void until(const std::function<bool()>& condition) {
    for (project.update(); !condition(); project.update()) news.acquire();
  }
  void finish() {
    until([&] { return !project.activity(); });
  }

  void type(size_t input, std::string values) {
    project.sources[input].kind = editor::InputSource::Kind::typed;
    project.sources[input].typed = std::move(values);
    project.apply_inputs();
    finish();
  }

  const Layer& layer(std::string_view name) const {
    const Layer* found = document.outline()->find_layer(name);
    REQUIRE(found);
    return *found;
  }

  editor::Viewed view(std::string_view name) {
    document.select({&layer(name)});
    document.viewed();
    finish();
    return document.viewed();
  }

  std::vector<float> values(std::string_view name) {
    const editor::Viewed viewed = view(name);
    REQUIRE_MESSAGE(viewed.value, viewed.why_not);
    return floats_of(viewed.value->tensor);
  }

  TemporaryFolder folder;
  std::string path = folder.path("a modèl.onnx");
  std::counting_semaphore<> news{0};
  editor::Project project{[this] { news.release(); }};
  editor::Document& document = project.document;
};

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace hunch::test
