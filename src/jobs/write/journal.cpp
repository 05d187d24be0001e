#include "jobs/write/journal.h"

#include <algorithm>

#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "model/writer.h"

namespace robospool {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kReplaces = "replaces";

/// A link to nothing is there too.
bool is_there(const LocalPath& path) { return fs::exists(fs::symlink_status(path)); }

/// A rename that is sure to fail must fail before the first is made.
void require_changeable(const LocalPath& path) {
  if (access(path.parent_path().c_str(), W_OK) == 0 || errno == ENOENT) return;
  throw system_error(errno, "cannot write here").at({.file = path.parent_path()});
}

bool have_same_bytes(const LocalPath& left, const LocalPath& right) {
  if (!fs::is_regular_file(left) || !fs::is_regular_file(right)) return false;
  const File first(Path::parse(left.string()), /*may_be_empty=*/true);
  const File second(Path::parse(right.string()), /*may_be_empty=*/true);
  return view_of(first.map(0, first.size())) == view_of(second.map(0, second.size()));
}

/// A link may lead to another disk, which no rename reaches.
void rename_or_copy(const LocalPath& from, const LocalPath& to) {
  std::error_code failure;
  fs::rename(from, to, failure);
  if (!failure) return;
  if (failure != std::errc::cross_device_link) throw fs::filesystem_error("rename", to, failure);
  const LocalPath draft = to.parent_path() / fmt::format(".{}.robospool", to.filename().string());
  fs::copy_file(from, draft, fs::copy_options::overwrite_existing);
  sync_to_disk(draft);
  fs::rename(draft, to);
  sync_to_disk(to.parent_path());
  fs::remove(from);
}

}  // namespace

Error name_taken(const LocalPath& path) {
  return Error(ErrorKind::Io, "this is no part of the dataset, and one of its files needs the name")
      .at({.file = path})
      .advise("Move it away, and run this again.");
}

Journal::Journal(LocalPath destination, LocalPath trash)
    : destination_(std::move(destination)), trash_(std::move(trash)) {}

void Journal::move(const LocalPath& from, const LocalPath& to) {
  renames_.push_back({from, to});
  arrivals_.insert(to);
}

void Journal::remove(const LocalPath& path) {
  if (!is_there(path) || !removed_.insert(path).second) return;
  require_changeable(path);
  renames_.push_back({path, trash_ / std::to_string(removed_.size())});
}

void Journal::add(const LocalPath& from, const LocalPath& to, const std::set<LocalPath>& replaceable) {
  const bool is_taken = is_there(to) && !removed_.contains(to);
  // Further down, a link may have led to another disk, where only files can be copied to.
  const bool moves_whole = !is_taken && to.parent_path() == destination_;
  if (moves_whole || !fs::is_directory(from)) {
    if (is_taken && (!replaceable.contains(to) || fs::is_directory(to))) throw name_taken(to);
    require_changeable(to);
    renames_.push_back({from, to, is_taken});
    return;
  }
  if (is_taken && !fs::is_directory(to)) throw name_taken(to);
  std::set<LocalPath> children(fs::directory_iterator(from), {});
  for (auto next = arrivals_.upper_bound(from); next != arrivals_.end() && is_within(*next, from); ++next) {
    if (next->parent_path() == from) children.insert(*next);
  }
  for (const LocalPath& child : children) add(child, to / child.filename(), replaceable);
}

void Journal::end_with(const LocalPath& path) {
  std::ranges::stable_partition(
      renames_, [&](const Rename& one) { return !is_within(one.to, path) && !is_within(path, one.to); });
}

Json Journal::to_json() const {
  const auto relative = [&](const LocalPath& path) { return path.lexically_relative(destination_).string(); };
  Json moves = Json::array();
  for (const Rename& one : renames_) {
    moves.push_back({relative(one.from), relative(one.to)});
    if (one.replaces) moves.back().push_back(kReplaces);
  }
  return {{"moves", std::move(moves)}};
}

void Journal::replay(const Json& journal, const LocalPath& destination) {
  const Path root = Path::parse(destination.string());
  const LocalPath work = LocalPath(root.key()) / kWorkFolderName;
  std::set<LocalPath> filled;
  std::set<LocalPath, std::greater<>> emptied;
  for (const Json& move : as_array(member(journal, "moves"), "the list of moves")) {
    if (!move.is_array() || move.size() < 2) throw Error(ErrorKind::Corrupt, "a move must be two paths");
    const LocalPath from = (root / as_text(move[0], "a path")).key();
    const LocalPath to = (root / as_text(move[1], "a path")).key();
    for (LocalPath above = from.parent_path(); above != root.key() && !is_within(above, work);
         above = above.parent_path()) {
      emptied.insert(above);
    }
    if (!is_there(from)) continue;
    if (move.back() != kReplaces && is_there(to)) {
      if (is_within(to, work) || have_same_bytes(from, to)) continue;
      throw name_taken(to);
    }
    if (!is_within(to, work) && filled.insert(to.parent_path()).second) fs::create_directories(to.parent_path());
    rename_or_copy(from, to);
  }
  for (const LocalPath& folder : emptied) {
    if (fs::is_directory(fs::symlink_status(folder)) && fs::is_empty(folder)) fs::remove(folder);
  }
  for (const LocalPath& folder : filled) sync_to_disk(folder);
  sync_to_disk(destination);
}

}  // namespace robospool
