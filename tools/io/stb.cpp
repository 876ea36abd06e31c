// The code of stb's image reader and writer, for the formats that `is_image` recognises.
#include <cstdlib>

#include "tools/io/stb_memory.h"

namespace hunch::io {
namespace {

thread_local StbMemoryBound bound;

bool admit(size_t bytes) {
  bound.exceeded |= bytes > bound.bytes;
  return bytes <= bound.bytes;
}

}  // namespace

StbMemoryBound& stb_memory_bound() { return bound; }

}  // namespace hunch::io

// Zeroed, since a damaged file can leave pixels unwritten.
#define STBI_MALLOC(bytes) (hunch::io::admit(bytes) ? std::calloc(1, bytes) : nullptr)
#define STBI_REALLOC(block, bytes) (hunch::io::admit(bytes) ? std::realloc(block, bytes) : nullptr)
#define STBI_FREE std::free
#define STBI_ONLY_PNG
#define STBI_ONLY_JPEG
#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#define STBI_FAILURE_USERMSG
#define STBI_MAX_DIMENSIONS 16384
#define STB_IMAGE_IMPLEMENTATION
#include <stb_image.h>

#define STBI_WRITE_NO_STDIO
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb_image_write.h>
