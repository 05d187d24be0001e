#include "formats/log/containers/bag_metadata.h"

#include <yaml-cpp/yaml.h>

#include "base/file.h"
#include "base/text.h"

namespace robospool::logs {

std::optional<BagMetadata> read_bag_metadata(const Path& folder) {
  constexpr const char* kRoot = "rosbag2_bagfile_information";
  const Path file = folder / kBagMetadataFile;
  if (!file.is_file()) return std::nullopt;
  const std::string text = read_text(file);
  if (text.find(kRoot) == std::string::npos) return std::nullopt;
  try {
    const YAML::Node document = YAML::Load(text);
    const YAML::Node root = document[kRoot];
    BagMetadata metadata;
    for (const auto& name : root["relative_file_paths"].as<std::vector<std::string>>()) {
      metadata.files.emplace_back(split(replaced(name, "\\", "/"), '/').back());
    }
    if (const YAML::Node custom = root["custom_data"]; custom && custom.IsMap()) {
      for (const auto& entry : custom) {
        if (entry.second.IsScalar()) metadata.custom_data[entry.first.Scalar()] = entry.second.Scalar();
      }
    }
    return metadata;
  } catch (const YAML::Exception& error) {
    throw Error(ErrorKind::Corrupt, "it does not list the bag's files as rosbag2 does: {}", error.what())
        .at({.file = file.str()})
        .advise("Move it away; the bag is read without it.");
  }
}

}  // namespace robospool::logs
