#ifndef _WIN32

#include <dlfcn.h>

#include <cstdlib>

#include "base/failure.h"
#include "platform/library.h"

namespace hunch {

void* load_library(const std::string& name) {
  void* const library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    const char* const cause = dlerror();
    fail(ErrorCode::unsupported, "{}", cause ? cause : name.c_str());
  }
  return library;
}

void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

std::string environment_variable(const char* name) {
  const char* const value = std::getenv(name);
  return value ? value : "";
}

std::string user_cache_folder() {
  const std::string home = environment_variable("HOME");
#ifdef __APPLE__
  return home.empty() ? home : home + "/Library/Caches";
#else
  if (std::string chosen = environment_variable("XDG_CACHE_HOME"); !chosen.empty()) return chosen;
  return home.empty() ? home : home + "/.cache";
#endif
}

}  // namespace hunch

#endif
