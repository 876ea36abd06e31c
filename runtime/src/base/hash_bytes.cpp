#include "base/hash_bytes.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace hunch {

ConstantKey hash_bytes(const void* data, size_t size, const ConstantKey& seed) {
  const XXH128_hash_t content = XXH3_128bits(data, size);
  const uint64_t words[] = {content.low64, content.high64, seed.first, seed.second};
  const XXH128_hash_t hash = XXH3_128bits(words, sizeof words);
  return {hash.low64, hash.high64};
}

}  // namespace hunch
