#include "base/index_store.h"

#include <array>
#include <cstdlib>

#include <pwd.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"

namespace robospool {
namespace {

constexpr int64_t kStoreVersion = 2;

struct Header {
  int64_t version;
  FileIdentity file;
  Digest content;

  bool operator==(const Header&) const = default;
};

Header header_for(const Entry& file, std::string_view content) {
  return {kStoreVersion, file.identity, digest_of(content)};
}

LocalPath folder_in(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

/// $HOME, else the account's own. Empty if neither is known, as for a container's made-up user.
LocalPath home_folder() {
  if (LocalPath home = folder_in("HOME"); home.is_absolute()) return home;
  passwd account{};
  passwd* found = nullptr;
  std::array<char, 4096> strings;
  getpwuid_r(geteuid(), &account, strings.data(), strings.size(), &found);
  return found != nullptr && LocalPath(found->pw_dir).is_absolute() ? found->pw_dir : "";
}

LocalPath default_folder() {
  if (LocalPath chosen = folder_in("ROBOSPOOL_CACHE"); !chosen.empty()) return chosen;
  if (const LocalPath caches = folder_in("XDG_CACHE_HOME"); caches.is_absolute()) return caches / "robospool/index";
  const LocalPath home = home_folder();
  return home.empty() ? "/dev/null" : home / ".cache/robospool/index";
}

}  // namespace

IndexStore::IndexStore(LocalPath folder) : folder_(folder.empty() ? default_folder() : std::move(folder)) {}

LocalPath IndexStore::entry_path(const Entry& file, std::string_view kind) const {
  return folder_ / Hasher().add(file.path.str()).add(kind).digest().hex();
}

std::optional<Bytes> IndexStore::find(const Entry& file, std::string_view kind) const {
  try {
    const File stored(Path::parse(entry_path(file, kind).string()));
    Header header{};
    stored.read_into(0, sizeof header, &header);
    Bytes content = stored.map(sizeof header, stored.size() - static_cast<int64_t>(sizeof header));
    if (header == header_for(file, view_of(content))) return content;
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

Bytes IndexStore::get(const Entry& file, std::string_view kind, const std::function<std::string()>& scan) const {
  if (auto found = find(file, kind)) return *found;
  std::string content = scan();
  const Header header = header_for(file, content);
  try {
    replace_file(entry_path(file, kind), std::string(reinterpret_cast<const char*>(&header), sizeof header) + content);
  } catch (const Error&) {
    return bytes_of(std::move(content));
  }
  return find(file, kind).value_or(bytes_of(std::move(content)));
}

}  // namespace robospool
