// A modal window in which to choose a file.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace hunch::editor {

struct FileRequest {
  const char* title = "";
  bool for_writing = false;
  /// In lower case, with the dot. A new file that has no extension gets the first.
  std::vector<std::string> extensions;
  /// A path, whose folder is shown and whose name is offered for writing. May be empty.
  std::string start;
  std::function<void(const std::string& path)> chosen;
};

class FileBrowser {
 public:
  void open(FileRequest request);
  bool is_open() const { return request_.has_value(); }
  /// Call it in every frame.
  void draw();

 private:
  struct Entry {
    std::string name;
    bool is_folder = false;
    uintmax_t bytes = 0;
  };

  void go_to(const std::string& folder);
  void draw_location();
  void draw_entries();
  void draw_footer();
  /// Enters the folder, or chooses the file, that `name_` stands for.
  void accept();

  std::optional<FileRequest> request_;
  std::string folder_;
  std::string typed_folder_;
  std::vector<Entry> entries_;
  std::string name_;
  std::string problem_;
  std::string to_replace_;
  std::optional<std::string> result_;  // empty if the user cancelled
  bool all_files_ = false;
  bool focus_name_ = false;
};

}  // namespace hunch::editor
