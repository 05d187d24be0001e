#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/lerobot/info.h"

namespace robospool::lerobot {

/// What fills a path template. In v2, `file` is the episode's number.
struct FileNumber {
  int64_t chunk = 0;
  int64_t file = 0;

  auto operator<=>(const FileNumber&) const = default;
};

/// A position in a FileSet.
using FileId = int64_t;
inline constexpr FileId kNoFile = -1;

/// The data files, or one camera's videos: first those that the episode table names, then any found in the folder.
/// Paths are made on demand, as a v2 dataset has hundreds of thousands.
class FileSet {
 public:
  FileSet() = default;
  /// `camera` is empty for the data files. `numbers` are sorted and distinct. Where the declared template leads nowhere
  /// and the customary one does, that is taken and reported.
  FileSet(Path root, const Info& info, std::string camera, std::vector<FileNumber> numbers, Findings& findings);

  int64_t size() const { return std::ssize(numbers_) + std::ssize(found_); }
  Path path(FileId id) const;
  FileId find(FileNumber number) const;
  /// The template that leads to the files.
  const std::string& path_template() const { return template_; }
  /// The highest that the episode table names.
  std::optional<FileNumber> last_number() const;

  /// Looks for files that belong to this set by their place. Returns all that are there, in the order of their numbers.
  std::vector<FileId> add_files_in_folder();

 private:
  Path root_;
  bool is_v3_ = true;
  std::string camera_;
  std::string template_;
  std::vector<FileNumber> numbers_;
  std::vector<Path> found_;
};

/// A path template of info.json, filled in. Empty if it has a field that lerobot gives no value for.
std::optional<std::string> expand_template(std::string_view pattern, bool is_v3, const std::string& camera,
                                           FileNumber number);

/// The files with this ending in `folder` and two levels below, in natural order: file-999 before file-1000.
std::vector<Path> list_files(const Path& folder, std::string_view ending);

}  // namespace robospool::lerobot
