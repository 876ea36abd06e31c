// What tests need of the operating system, and the product does not.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace hunch::test {

/// Runs `command` in `folder`, with its standard output and error going to those files, and returns
/// its exit status. A crash, or a failure to start, gives one above 2.
int run_program(const std::vector<std::string>& command, const std::string& folder,
                const std::string& out, const std::string& err);

/// For this process and the programs that it starts.
void set_environment(const std::string& name, const std::string& value);

size_t page_size();
/// Pages that cannot be touched until they are unlocked. Null on failure.
void* reserve_pages(size_t bytes);
bool unlock_pages(void* start, size_t bytes);
void release_pages(void* start, size_t bytes);

}  // namespace hunch::test
