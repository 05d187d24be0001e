#include "formats/lerobot/file_set.h"

#include <algorithm>
#include <map>
#include <optional>

#include "base/text.h"

namespace robospool::lerobot {
namespace {

constexpr int64_t kWidestNumber = 32;

std::string customary_template(bool is_v3, bool is_video) {
  if (is_v3) {
    return is_video ? "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
                    : "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet";
  }
  return is_video ? "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
                  : "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet";
}

/// One "{name:03d}" of a Python format string, with the names that lerobot gives values for.
std::optional<std::string> fill(std::string_view field, bool is_v3, const std::string& camera, FileNumber number) {
  const auto parts = split(field, ':');
  if (parts.front() == "video_key") return camera;
  const bool is_chunk = parts.front() == (is_v3 ? "chunk_index" : "episode_chunk");
  if (!is_chunk && parts.front() != (is_v3 ? "file_index" : "episode_index")) return std::nullopt;
  const std::string_view digits = parts.size() > 1 ? parts[1].substr(0, parts[1].find('d')) : "";
  const std::optional<int64_t> width = digits.empty() ? 0 : parse_integer(digits);
  if (!width || *width < 0 || *width > kWidestNumber) return std::nullopt;
  return fmt::format("{:0{}}", is_chunk ? number.chunk : number.file, *width);
}

/// Orders as `text` would with all its numbers padded to one width.
std::string natural_key(std::string_view text) {
  std::string key;
  while (!text.empty()) {
    const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    if (digits > 0 && digits < kWidestNumber) key.append(kWidestNumber - digits, '0');
    key.append(text.substr(0, std::max<size_t>(digits, 1)));
    text.remove_prefix(std::max<size_t>(digits, 1));
  }
  return key;
}

void sort_naturally(std::vector<Path>& paths) {
  std::multimap<std::string, Path> sorted;
  for (Path& path : paths) {
    std::string key = natural_key(path.key());
    sorted.emplace(std::move(key), std::move(path));
  }
  paths.clear();
  for (auto& [key, path] : sorted) paths.push_back(std::move(path));
}

}  // namespace

std::optional<std::string> expand_template(std::string_view pattern, bool is_v3, const std::string& camera,
                                           FileNumber number) {
  std::string path;
  for (size_t open = pattern.find('{'); open != std::string_view::npos; open = pattern.find('{')) {
    const size_t close = pattern.find('}', open);
    if (close == std::string_view::npos) return std::nullopt;
    const auto value = fill(pattern.substr(open + 1, close - open - 1), is_v3, camera, number);
    if (!value) return std::nullopt;
    path.append(pattern.substr(0, open)).append(*value);
    pattern.remove_prefix(close + 1);
  }
  return path.append(pattern);
}

FileSet::FileSet(Path root, const Info& info, std::string camera, std::vector<FileNumber> numbers, Findings& findings)
    : root_(std::move(root)), is_v3_(info.is_v3()), camera_(std::move(camera)), numbers_(std::move(numbers)) {
  const std::string& declared = camera_.empty() ? info.data_path : info.video_path;
  template_ = customary_template(is_v3_, !camera_.empty());
  if (declared.empty() || declared == template_) return;

  const auto files_reached = [&](const std::string& pattern) {
    const auto is_there = [&](FileNumber number) {
      return (root_ / *expand_template(pattern, is_v3_, camera_, number)).is_file();
    };
    return numbers_.empty() ? 0 : int{is_there(numbers_.front())} + int{is_there(numbers_.back())};
  };
  if (expand_template(declared, is_v3_, camera_, {}) && files_reached(declared) >= files_reached(template_)) {
    template_ = declared;
    return;
  }
  findings.error("episode-file-pointer-wrong", {.file = info.file.str()},
                 "{} is '{}', which does not lead to the files, so the customary paths are used",
                 camera_.empty() ? "data_path" : "video_path", shortened(declared, 200));
}

Path FileSet::path(FileId id) const {
  if (id >= std::ssize(numbers_)) return found_.at(id - numbers_.size());
  return root_ / *expand_template(template_, is_v3_, camera_, numbers_.at(id));
}

FileId FileSet::find(FileNumber number) const {
  const auto found = std::ranges::lower_bound(numbers_, number);
  return found != numbers_.end() && *found == number ? found - numbers_.begin() : kNoFile;
}

std::optional<FileNumber> FileSet::last_number() const {
  return numbers_.empty() ? std::nullopt : std::optional(numbers_.back());
}

std::vector<FileId> FileSet::add_files_in_folder() {
  std::vector<Path> present;
  if (camera_.empty()) {
    present = list_files(root_ / "data", ".parquet");
  } else if (is_v3_) {
    present = list_files(root_ / "videos" / camera_, ".mp4");
  } else {
    for (const Entry& chunk : (root_ / "videos").list()) {
      if (chunk.type != Entry::Type::Folder) continue;
      std::ranges::move(list_files(chunk.path / camera_, ".mp4"), std::back_inserter(present));
    }
  }
  std::map<std::string, FileId> unseen;
  for (FileId id = 0; id < size(); ++id) unseen.emplace(path(id).key(), id);
  std::map<std::string, FileId> ids = unseen;
  for (const Path& file : present) {
    if (unseen.erase(file.key()) > 0) continue;
    ids.emplace(file.key(), size());
    found_.push_back(file);
  }
  // A template of the dataset's own may lead to other folders.
  for (const auto& [key, id] : unseen) {
    if (path(id).is_file()) present.push_back(path(id));
  }
  sort_naturally(present);
  std::vector<FileId> ordered;
  ordered.reserve(present.size());
  for (const Path& file : present) ordered.push_back(ids.at(file.key()));
  return ordered;
}

std::vector<Path> list_files(const Path& folder, std::string_view ending) {
  std::vector<Path> files;
  for (Entry& entry : folder.list(2)) {
    if (entry.type != Entry::Type::Folder && entry.path.key().ends_with(ending)) files.push_back(std::move(entry.path));
  }
  sort_naturally(files);
  return files;
}

}  // namespace robospool::lerobot
