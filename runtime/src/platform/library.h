// Shared libraries that are loaded at run time, and the user's environment. Text is UTF-8.
#pragma once

#include <string>

namespace hunch {

/// Stays loaded. Throws a Failure that names the library and the cause.
void* load_library(const std::string& name);
/// Null if there is none.
void* find_symbol(void* library, const char* name);

/// Empty if it is not set.
std::string environment_variable(const char* name);
/// Where programs keep what they can make again. Empty if the user has no such folder.
std::string user_cache_folder();

}  // namespace hunch
