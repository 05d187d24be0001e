#include "formats/lerobot/write/statistics_file.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/file.h"
#include "formats/lerobot/own_files.h"
#include "formats/lerobot/stored_statistics.h"
#include "formats/lerobot/write/part_record.h"

namespace robospool::lerobot::write {
namespace {

/// Strict JSON has only null for these, which stops lerobot.
double finite(double value) {
  constexpr double kLargest = std::numeric_limits<double>::max();
  return std::isnan(value) ? 0 : std::clamp(value, -kLargest, kLargest);
}

Json nested_lists(const Json& flat, size_t& next, std::span<const int64_t> shape) {
  if (shape.empty()) return finite(flat.at(next++));
  Json list = Json::array();
  for (int64_t i = 0; i < shape.front(); ++i) list.push_back(nested_lists(flat, next, shape.subspan(1)));
  return list;
}

Json entry_of(const Statistics& statistics, const Shape& shape) {
  Json entry = to_json(statistics);
  for (auto& [name, list] : entry.items()) {
    size_t next = 0;
    if (name != "count" && !list.empty()) list = nested_lists(list, next, shape);
  }
  return entry;
}

bool is_sound(const Json& entry) {
  return entry.is_object() && std::ranges::all_of(entry, [](const Json& list) {
           return std::ranges::all_of(flat_numbers(list), [](double value) { return std::isfinite(value); });
         });
}

}  // namespace

void set_statistics(Json& all, const std::string& key, const Statistics& statistics, const Shape& shape,
                    Version version) {
  // The loader of v2.1 refuses any shape but [3, 1, 1] under a key with "image" in it.
  if (version == Version::V30 || key.find("image") == std::string::npos) {
    all[key] = entry_of(statistics, shape);
  } else if (shape.size() == 3 && shape.back() == 1) {
    all[key] = entry_of(with_dimensions(statistics, 3), {3, 1, 1});
  }
}

Json sound_statistics(const Path& root) {
  Json sound = Json::object();
  try {
    const Json stored = read_json(root / kStatisticsFile);
    for (const auto& [key, entry] : as_object(stored, "the statistics").items()) {
      if (is_sound(entry)) sound[key] = entry;
    }
  } catch (const Error& error) {
    if (!is_damage(error)) throw;
  }
  return sound;
}

Replacement replace_statistics(const Path& root, const Json& all) {
  const Path path = root / kStatisticsFile;
  const std::string content = dump_json(all, 4);
  Replacement done{path.key()};
  if (path.is_file()) {
    const File file(path, /*may_be_empty=*/true);
    const Bytes old = file.map(0, file.size());
    if (view_of(old) == content) return done;
    done.kept_as = (root / name_for_old_statistics(root)).key();
    replace_file(done.kept_as, view_of(old));
  }
  replace_file(done.file, content);
  done.has_changed = true;
  return done;
}

}  // namespace robospool::lerobot::write
