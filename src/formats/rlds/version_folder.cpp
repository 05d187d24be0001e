#include "formats/rlds/version_folder.h"

#include "base/file.h"
#include "formats/rlds/metadata.h"

namespace robospool::rlds {
namespace {

constexpr std::string_view kUp = "../";

/// How many folders its templates lead up: 0 for an ordinary dataset, and for no dataset at all.
int levels_up(const Path& folder) try {
  if (!is_valid_version(folder.name()) || !(folder / kInfoFile).is_file()) return 0;
  const Json info = read_json(folder / kInfoFile);
  const Json& splits = as_array(member(info, "splits"), "splits");
  const std::string pattern = splits.empty() ? "" : text_member(splits.front(), "filepathTemplate");
  return !pattern.starts_with(kUp) ? 0 : pattern.substr(kUp.size()).starts_with(kUp) ? 2 : 1;
} catch (const Error& error) {
  if (!is_about_the_data(error)) throw;
  return 0;
}

Json with_templates_leading_up(Json info, const std::string& folder) {
  const std::string up = fmt::format("{}{}", kUp, folder.find('/') == std::string::npos ? "" : kUp);
  for (Json& split : info["splits"]) {
    split = with_camel_case_keys(split);
    split["filepathTemplate"] = up + naming_of(split, "", "").pattern;
  }
  return info;
}

}  // namespace

std::string version_folder_for(std::string_view folder_name, const std::string& name, const std::string& version) {
  if (is_valid_version(folder_name)) return {};
  return folder_name == name ? version : name + "/" + version;
}

std::string find_version_folder(const Path& root, const std::string& name, const std::string& version) {
  if (!is_valid_version(version)) return {};
  if (levels_up(root / version) == 1) return version;
  const bool is_folder_name = !name.empty() && name.find_first_of({'/', '.', '\0'}) == std::string::npos;
  return is_folder_name && levels_up(root / name / version) == 2 ? name + "/" + version : "";
}

Path home_of(const Path& folder) {
  const int levels = levels_up(folder);
  if (levels == 0) return folder;
  const Path home = levels == 1 ? folder.parent() : folder.parent().parent();
  return (home / kInfoFile).is_file() ? home : folder;
}

std::vector<std::string> tfds_files(std::span<const Leaf> leaves) {
  std::vector<std::string> names = {std::string(kInfoFile), std::string(kFeaturesFile), std::string(kFreeMetadataFile)};
  for (const Leaf& leaf : leaves) {
    if (!leaf.labels_file.empty()) names.push_back(leaf.labels_file);
  }
  return names;
}

std::vector<std::string> stage_version_folder(const LocalPath& staging, const std::string& folder,
                                              std::span<const Leaf> leaves, const Path* existing) {
  const Path staged = Path::parse(staging.string());
  std::vector<std::string> written;
  for (const std::string& name : tfds_files(leaves)) {
    const Path source = existing == nullptr || (staged / name).is_file() ? staged / name : *existing / name;
    if (!source.is_file() || (existing != nullptr && !stays_within(source, *existing))) continue;
    written.push_back(fmt::format("{}/{}", folder, name));
    write_file(staging / written.back(), name == kInfoFile
                                             ? dump_json(with_templates_leading_up(read_json(source), folder), 2)
                                             : read_text(source));
  }
  return written;
}

}  // namespace robospool::rlds
