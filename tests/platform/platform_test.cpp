// The platform layer keeps the same promises on every system.
#include <doctest/doctest.h>

#include <limits>

#include "base/aligned_memory.h"
#include "base/failure.h"
#include "platform/cpu.h"
#include "platform/file.h"
#include "platform/path.h"
#include "support/onnx_writer.h"
#include "support/temporary_folder.h"

namespace hunch::test {
namespace {

namespace fs = std::filesystem;

std::string content_of(const SharedBytes& file) {
  return {reinterpret_cast<const char*>(file.bytes.data()), file.bytes.size()};
}

std::string names_in(const std::string& folder) {
  std::vector<std::string> names;
  for (const fs::path& entry : fs::directory_iterator(to_path(folder))) {
    names.push_back(to_utf8(entry.filename()));
  }
  return join(names);
}

template <class Body>
void check_io_error(Body body, std::string_view cause) {
  const auto result = guarded(body);
  REQUIRE(!result);
  CHECK(result.error().code == ErrorCode::io);
  CHECK_MESSAGE(result.error().message.find(cause) != std::string::npos, result.error().message);
}

TEST_CASE_FIXTURE(TemporaryFolder, "a name that no single code page holds") {
  const std::string name = "größe 模型 мод 🎲.bin";
  write_file_atomically(path(name), bytes_of("line\r\n\x1a\n"));
  CHECK(names_in(path("")) == name);
  for (const SharedBytes& file : {read_file(path(name)), map_file(path(name))}) {
    CHECK(content_of(file) == "line\r\n\x1a\n");
    CHECK(is_aligned(file.bytes.data(), tensor_alignment));
  }
  std::error_code error;
  CHECK(to_utf8(resolve_links(to_path(path("./" + name)), error).filename()) == name);
}

TEST_CASE_FIXTURE(TemporaryFolder, "a path of more than 260 characters") {
  const std::string name(250, 'n');
  for (const char* content : {"first", "second"}) {
    write_file_atomically(path(name), bytes_of(content));
    CHECK(content_of(read_file(path(name))) == content);
  }
}

TEST_CASE_FIXTURE(TemporaryFolder, "a file's time is finer than a second") {
  // One of them might fall on a whole second by chance.
  bool has_fraction = false;
  for (int i = 0; i < 100 && !has_fraction; ++i) {
    write_file_atomically(path("file"), bytes_of("content"));
    const auto [size, time] = stamp_of(to_path(path("file")));
    REQUIRE(size == 7);
    REQUIRE((time != fs::file_time_type::min()));
    has_fraction = time != std::chrono::floor<std::chrono::seconds>(time);
  }
  CHECK(has_fraction);
}

TEST_CASE_FIXTURE(TemporaryFolder, "an empty file") {
  write_file_atomically(path("empty"), {});
  CHECK(read_file(path("empty")).bytes.empty());
  CHECK(map_file(path("empty")).bytes.empty());
}

TEST_CASE_FIXTURE(TemporaryFolder, "a mapped file is replaced, and nothing is left behind") {
  write_file_atomically(path("model"), bytes_of("first"));
  {
    const SharedBytes first = map_file(path("model"));
    write_file_atomically(path("model"), bytes_of("second"));
    const SharedBytes second = map_file(path("model"));
    write_file_atomically(path("model"), bytes_of("third"));
    CHECK(content_of(first) == "first");
    CHECK(content_of(second) == "second");
    CHECK(content_of(read_file(path("model"))) == "third");
  }
  CHECK(names_in(path("")) == "model");
}

TEST_CASE_FIXTURE(TemporaryFolder, "a write removes the unfinished file of a process that ended") {
  write_file_atomically(path(".hunch-4000000000-0.tmp"), bytes_of("half"));
  write_file_atomically(path("model"), bytes_of("whole"));
  CHECK(names_in(path("")) == "model");
}

TEST_CASE_FIXTURE(TemporaryFolder, "failures name their cause, and leave no file") {
  fs::create_directory(to_path(path("folder")));
  check_io_error([&] { read_file(path("absent")); }, "absent': No such file");
  check_io_error([&] { map_file(path("folder")); }, "it is a folder");
  check_io_error([&] { read_file(""); }, "the path is empty");
  check_io_error([&] { write_file_atomically(path("folder"), {}); }, "it is a folder");
  check_io_error([&] { write_file_atomically(path("absent/file"), {}); }, "No such file");
  check_io_error([&] { write_file_atomically(path({"a\0b", 3}), {}); }, "null byte");
  check_io_error([&] { read_file(path("not \xff UTF-8")); }, R"(not \xff UTF-8)");
  CHECK(names_in(path("")) == "folder");
}

TEST_CASE("denormals are flushed, and then the caller's mode is back") {
  const volatile float smallest = std::numeric_limits<float>::min();
  volatile float half = 1;
  {
    const FlushDenormals flush;
    half = smallest / 2;
  }
  CHECK(float{half} == 0);
  half = smallest / 2;
  CHECK(float{half} > 0);
}

}  // namespace
}  // namespace hunch::test
