#include "formats/log/containers/recording.h"

#include "base/lru_cache.h"
#include "base/resources.h"
#include "formats/log/containers/bag_metadata.h"
#include "formats/log/containers/damage.h"
#include "formats/log/containers/inflate.h"
#include "formats/log/containers/mcap.h"
#include "formats/log/containers/ros1_bag.h"
#include "formats/log/containers/sqlite_bag.h"
#include "formats/log/containers/write_ahead_log.h"

namespace robospool::logs {
namespace {

constexpr int64_t kKeptChunkBytes = int64_t{128} << 20;

enum class Container { Mcap, Sqlite, Ros1Bag };

Container container_of(const Path& file) {
  const std::string name = file.name();
  if (name.ends_with(".mcap") || name.ends_with(".mcap.zstd")) return Container::Mcap;
  if (name.ends_with(".db3") || name.ends_with(".db3.zstd")) return Container::Sqlite;
  if (is_log_name(name)) return Container::Ros1Bag;
  throw Error(ErrorKind::Unsupported, "the bag is stored in neither MCAP nor SQLite");
}

template <typename Work>
decltype(auto) in_log(const Path& file, const Work& work) {
  return within({.file = file.str()}, [&] {
    try {
      return work();
    } catch (const Damage& damage) {
      throw Error(ErrorKind::Corrupt, "the log is damaged: {}", damage.cause);
    }
  });
}

void require_within(int64_t size, int64_t from, int64_t length) {
  if (from < 0 || length < 0 || from > size || length > size - from) throw Damage{"a message is not where it was"};
}

Bytes read_stored(const Path& file, const Locator& locator) {
  const Container container = container_of(file);
  if (container == Container::Sqlite) return read_sqlite_row(file, locator.chunk);
  if (locator.chunk < 0) {
    const SourcePtr source = open_source(file);
    require_within(source->size(), locator.offset, locator.size);
    Bytes bytes = allocate_bytes(locator.size);
    source->read_into(locator.offset, locator.size, bytes->mutable_data());
    return bytes;
  }
  static auto& kept = *new LruCache<std::pair<std::string, int64_t>, std::string>(
      kKeptChunkBytes, [](const std::string& records) { return std::ssize(records) + 1024; },
      Resources::available_threads());
  const auto records = kept.get({cache_key(file), locator.chunk}, [&] {
    const auto inflate = container == Container::Mcap ? inflate_mcap_chunk : inflate_ros1_chunk;
    return std::make_shared<const std::string>(inflate(*open_source(file), locator.chunk));
  });
  require_within(std::ssize(*records), locator.offset, locator.size);
  // A copy, so that one picture does not keep its whole chunk in memory.
  return bytes_of(records->substr(locator.offset, locator.size));
}

const Path& file_of(const Recording& recording, const Locator& locator) {
  if (locator.file >= 0 && locator.file < std::ssize(recording.files)) return recording.files[locator.file];
  throw Error(ErrorKind::Corrupt, "the recording has no file {}", locator.file).at({.file = recording.path.str()});
}

}  // namespace

std::vector<Path> Recording::companions() const {
  std::vector<Path> companions;
  if (path != files.front()) companions.push_back(path / kBagMetadataFile);
  for (const Path& file : files) {
    if (file.name().ends_with(".db3")) companions.push_back(write_ahead_log_of(file));
  }
  return companions;
}

Contents Recording::scan(const Visitor& visit) const {
  Scan scan(visit);
  for (int32_t place = 0; place < std::ssize(files); ++place) {
    const Path& file = files[place];
    scan.begin_file(place, file);
    in_log(file, [&] {
      // A recorder that dies just after a split leaves its last file empty.
      if (place > 0 && place + 1 == std::ssize(files) && file.is_file() && file.stat().size == 0) {
        return scan.cut_short(0);
      }
      const Container container = container_of(file);
      if (container == Container::Sqlite) return scan_sqlite_bag(file, scan);
      (container == Container::Mcap ? scan_mcap : scan_ros1_bag)(*open_source(file), scan);
    });
  }
  Contents& contents = scan.contents();
  if (path == files.front()) return std::move(contents);
  if (const std::optional<BagMetadata> metadata = read_bag_metadata(path)) {
    for (const auto& [key, value] : metadata->custom_data) contents.metadata[key] = value;
  } else if (files.size() > 1) {
    contents.findings.push_back(
        {.code = "log-metadata-missing",
         .message = fmt::format("there is no metadata.yaml; by their names, its {} files are taken for one recording. "
                                "If each is a recording of its own, rename the folder",
                                files.size()),
         .place = {.file = path.str()}});
  }
  return std::move(contents);
}

Bytes Recording::read(const Locator& locator) const {
  const Path& file = file_of(*this, locator);
  return in_log(file, [&] {
    const Bytes stored = read_stored(file, locator);
    return locator.is_packed != 0 ? bytes_of(inflate_whole("zstd", view_of(stored))) : stored;
  });
}

}  // namespace robospool::logs
