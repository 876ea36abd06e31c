#include "editor/app/file_browser.h"

#include <algorithm>

#include "editor/panels/widgets.h"
#include "internal.h"
#include "tools/io/amounts.h"
#include "tools/io/files.h"

namespace hunch::editor {

void FileBrowser::open(FileRequest request) {
  request_ = std::move(request);
  name_ = request_->for_writing ? to_utf8(to_path(request_->start).filename()) : "";
  to_replace_.clear();
  result_.reset();
  focus_name_ = true;
  const std::string folder = io::parent_of(request_->start);
  go_to(io::is_folder(folder) ? folder : folder_.empty() ? "." : folder_);
}

void FileBrowser::go_to(const std::string& folder) {
  const Status listed = guarded([&] {
    std::vector<Entry> entries;
    for (std::string& name : io::list_folder(folder)) {
      const std::string path = io::join_path(folder, name);
      const bool is_folder = io::is_folder(path);
      const std::string extension = io::extension_of(name);
      // Files are read by their content, so one with no extension may be any kind.
      const bool is_offered = is_folder || (extension.empty() && !request_->for_writing) ||
                              std::ranges::count(request_->extensions, extension) > 0;
      if (!all_files_ && (name.starts_with('.') || !is_offered)) continue;
      entries.push_back({std::move(name), is_folder, stamp_of(to_path(path)).first});
    }
    std::ranges::stable_partition(entries, &Entry::is_folder);
    folder_ = io::real_path(folder);
    entries_ = std::move(entries);
  });
  typed_folder_ = folder_;
  problem_ = listed ? "" : listed.error().message;
}

void FileBrowser::accept() {
  focus_name_ = true;
  if (name_.empty()) return;
  const Status status = guarded([&] {
    std::string path = io::join_path(folder_, name_);
    if (io::is_folder(path)) {
      name_.clear();
      return go_to(path);
    }
    if (request_->for_writing && !to_path(path).has_extension()) path += request_->extensions[0];
    if (!request_->for_writing && !io::path_exists(path)) {
      problem_ = text("There is no file {}.", path);
    } else if (request_->for_writing && io::path_exists(path) && to_replace_ != path) {
      to_replace_ = path;
      problem_ = text("{} exists. Replace it?", io::name_of(path));
    } else {
      result_ = path;
    }
  });
  if (!status) problem_ = status.error().message;
}

void FileBrowser::draw_location() {
  if (ui::button("Up", "Go to the folder above")) go_to(io::join_path(folder_, ".."));
  ImGui::SameLine();
  ImGui::SetNextItemWidth(-FLT_MIN);
  if (ui::edit_text("##folder", "", typed_folder_, ImGuiInputTextFlags_EnterReturnsTrue))
    go_to(std::string(typed_folder_));
}

void FileBrowser::draw_entries() {
  const float footer = 2 * ImGui::GetFrameHeightWithSpacing();
  ImGui::PushID(folder_.c_str());  // each folder has its own scroll position
  int clicked = -1;
  ImGui::PushStyleColor(ImGuiCol_ChildBg, theme::canvas);
  if (ImGui::BeginTable("files", 2, ui::list_flags & ~ImGuiTableFlags_Resizable, {0, -footer})) {
    ui::table_column("Name", -1);
    ui::table_column("Size", 90);
    const auto at = [&](int row) -> const Entry& { return entries_[static_cast<size_t>(row)]; };
    clicked = ui::table_rows(
        static_cast<int>(entries_.size()), -1, [&](int row) { return at(row).name == name_; },
        [&](int row) {
          const Entry& entry = at(row);
          ui::line(entry.is_folder ? entry.name + '/' : entry.name,
                   entry.is_folder ? theme::accent : 0);
          ui::observe("file", entry.name);
          ImGui::TableNextColumn();
          if (!entry.is_folder)
            ui::right_aligned(io::size_text(static_cast<size_t>(entry.bytes)), theme::dim_text);
        });
    ImGui::EndTable();
  }
  ImGui::PopStyleColor();
  ImGui::PopID();
  if (clicked < 0) return;
  const Entry entry = entries_[static_cast<size_t>(clicked)];
  // A click enters a folder, so the second half of a double click must not enter another.
  const bool is_second = ImGui::GetIO().MouseClickedLastCount[0] == 2;
  if (entry.is_folder) {
    if (!is_second) go_to(io::join_path(folder_, entry.name));
  } else if (!is_second) {
    name_ = entry.name;
    to_replace_.clear();
    problem_.clear();
  } else if (name_ == entry.name) {
    accept();
  }
}

void FileBrowser::draw_footer() {
  if (std::exchange(focus_name_, false)) ImGui::SetKeyboardFocusHere();
  ImGui::SetNextItemWidth(-FLT_MIN);
  const bool entered =
      ui::edit_text("##file name", "A name, or a whole path", name_,
                    ImGuiInputTextFlags_EnterReturnsTrue | ImGuiInputTextFlags_AutoSelectAll);
  if (ImGui::IsItemEdited()) {
    to_replace_.clear();
    problem_.clear();
  }
  const char* verb = !to_replace_.empty() ? "Replace" : request_->for_writing ? "Save" : "Open";
  const float buttons =
      ui::button_width(verb) + ui::button_width("Cancel") + ImGui::GetStyle().ItemSpacing.x;
  const float right = ui::remaining_box().max.x;
  if (ImGui::Checkbox("All files", &all_files_)) go_to(folder_);
  ImGui::SameLine();
  ui::line(problem_, theme::warning, buttons + ui::scaled(12));
  ImGui::SameLine();
  ImGui::SetCursorScreenPos({right - buttons, ImGui::GetCursorScreenPos().y});
  if (ui::button("Cancel") || compat::key_pressed(ImGuiKey_Escape)) result_.emplace();
  ImGui::SameLine();
  if (ui::button(verb, {}, true) || entered) accept();
}

void FileBrowser::draw() {
  if (!request_) return;
  if (!ImGui::IsPopupOpen(request_->title)) ImGui::OpenPopup(request_->title);
  if (!ui::begin_dialog(request_->title, {660, 460})) return;
  draw_location();
  draw_entries();
  draw_footer();
  if (result_) ImGui::CloseCurrentPopup();
  ImGui::EndPopup();
  if (!result_) return;
  const FileRequest request = *std::exchange(request_, {});
  if (!result_->empty()) request.chosen(*result_);
}

}  // namespace hunch::editor
