#include "platform/file_task.h"

#include <atomic>
#include <charconv>

#include "platform/path.h"

namespace hunch {
namespace {

constexpr std::string_view temporary_prefix = ".hunch-";

std::string numbered_name(uint32_t process, uint32_t number) {
  return text("{}{}-{}.tmp", temporary_prefix, process, number);
}

}  // namespace

SharedBytes read_more(const ByteSource& source, const SharedBytes& earlier, size_t most) {
  SharedBytes all = earlier;
  // The spare byte lets the read that finds the end happen without growing.
  for (uint64_t room = std::max<uint64_t>(source.size, 4095);; room *= 2) {
    const auto capacity =
        static_cast<size_t>(std::min<uint64_t>({room, source.most, most - 1}) + 1);
    size_t size = all.bytes.size();
    if (size >= most) return all;
    if (size >= capacity) continue;
    const std::shared_ptr<std::byte> memory = allocate_aligned(capacity);
    std::ranges::copy(all.bytes, memory.get());
    all = {{}, memory};
    for (size_t got = 1; got > 0 && size < capacity; size += got)
      got = source.read({memory.get() + size, capacity - size});
    all.bytes = {memory.get(), size};
    if (size < capacity) return all;
  }
}

SharedBytes read_file(std::string_view path, const Limits& limits) {
  return read_more(open_source(path, limits));
}

std::string temporary_name(uint32_t process) {
  static std::atomic<uint32_t> count = 0;
  return numbered_name(process, count++);
}

std::vector<TemporaryFile> temporary_files(const std::filesystem::path& folder) {
  std::vector<TemporaryFile> files;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = to_utf8(entry->path().filename());
    if (!name.starts_with(temporary_prefix)) continue;
    const char* last = name.data() + name.size();
    uint32_t process = 0;
    uint32_t number = 0;
    const char* dash = std::from_chars(name.data() + temporary_prefix.size(), last, process).ptr;
    if (dash != last) std::from_chars(dash + 1, last, number);
    if (name == numbered_name(process, number)) files.push_back({entry->path(), process});
  }
  return files;
}

}  // namespace hunch
