#include "jobs/write/bucket_journal.h"

#include <array>
#include <ranges>

#include "base/parallel.h"
#include "base/progress.h"
#include "base/text.h"
#include "formats/arrival_order.h"
#include "jobs/write/journal.h"
#include "model/writer.h"

namespace robospool {
namespace {

constexpr int64_t kBucketJournalVersion = 1;
constexpr std::array kArrivals = {Arrival::Card, Arrival::Data, Arrival::InnerMarker, Arrival::Marker};

/// No stored name leads out of the destination.
std::string name_below(const Json& json) {
  const std::string& name = as_text(json, "a path");
  for (const std::string_view piece : split(name, '/')) {
    if (piece.empty() || piece == "..") throw Error(ErrorKind::Corrupt, "the path '{}' leads out of the folder", name);
  }
  return name;
}

void for_each_of(Arrival arrival, const std::set<std::string>& names,
                 const std::function<void(const std::string&)>& change) {
  std::vector<std::string> chosen;
  for (const std::string& name : names) {
    if (arrival_of(name) == arrival) chosen.push_back(name);
  }
  parallel_for(std::ssize(chosen), remote::BucketFolder::kRequests, [&](int64_t i) { change(chosen[i]); });
}

/// The topmost folders in which the journal removes every file, and puts none.
std::set<std::string> emptied_folders(const BucketJournal& journal, const remote::BucketFolder::Listing& files) {
  std::set<std::string> used = {""};
  const auto note_use = [&](const std::string& name) {
    std::string folder = remote::parent_key(name);
    while (used.insert(folder).second) folder = remote::parent_key(folder);
  };
  for (const auto& [name, file] : files) {
    if (!journal.removals.contains(name)) note_use(name);
  }
  for (const auto& [name, file] : journal.copies) note_use(name);
  std::set<std::string> emptied;
  for (const std::string& name : journal.removals) {
    std::string folder = remote::parent_key(name);
    if (used.contains(folder)) continue;
    while (!used.contains(remote::parent_key(folder))) folder = remote::parent_key(folder);
    emptied.insert(folder);
  }
  return emptied;
}

}  // namespace

Json BucketJournal::to_json() const {
  Json listed = Json::array();
  for (const auto& [to, from] : copies) listed.push_back({from.key, to, from.size});
  return {{"version", kBucketJournalVersion}, {"removals", removals}, {"copies", std::move(listed)}};
}

BucketJournal BucketJournal::from_json(const Json& json) {
  if (integer_member(json, "version") != kBucketJournalVersion) {
    throw Error(ErrorKind::Unsupported, "it was begun on a disk, or by another version of robospool")
        .advise("Finish it there, or with that version.");
  }
  BucketJournal journal;
  for (const Json& name : as_array(member(json, "removals"), "the removals")) journal.removals.insert(name_below(name));
  for (const Json& copy : as_array(member(json, "copies"), "the copies")) {
    if (!copy.is_array() || copy.size() != 3) throw Error(ErrorKind::Corrupt, "a copy must be two paths and a size");
    journal.copies[name_below(copy[1])] = {.key = name_below(copy[0]), .size = as_integer(copy[2], "a size")};
  }
  return journal;
}

void BucketJournal::require_possible(const remote::BucketFolder& bucket,
                                     const remote::BucketFolder::Listing& files) const {
  for (const auto& [to, from] : copies) {
    if (files.contains(to) && !removals.contains(to)) throw name_taken(bucket.url_of(to).str());
    if (const auto found = files.find(from.key); found != files.end() && found->second.size == from.size) continue;
    throw Error(ErrorKind::Io, "this file of the job is gone, or has changed")
        .at({.file = bucket.url_of(from.key).str()})
        .advise("To start anew, delete " + shell_quoted(bucket.url_of(kWorkFolderName).str()));
  }
}

void BucketJournal::replay(const remote::BucketFolder& bucket, const remote::BucketFolder::Listing& files,
                           int64_t stored_at, const std::function<void()>& confirm) const {
  BucketJournal rest;
  for (const std::string& name : removals) {
    const auto found = files.find(name);
    if (found != files.end() && found->second.stamp <= stored_at) rest.removals.insert(name);
  }
  std::set<std::string> arrivals;
  for (const auto& [to, from] : copies) {
    if (const auto found = files.find(to); found != files.end() && found->second.size == from.size) {
      // Times may be whole seconds, so not every copy that was made can be told. The markers must follow those too.
      if (found->second.stamp > stored_at && arrival_of(to) < Arrival::InnerMarker) continue;
      rest.removals.insert(to);
    }
    rest.copies[to] = from;
    arrivals.insert(to);
  }
  rest.require_possible(bucket, files);

  Progress progress("Publishing", std::ssize(rest.removals) + std::ssize(arrivals), "file");
  for (const Arrival arrival : kArrivals | std::views::reverse) {
    for_each_of(arrival, rest.removals, [&](const std::string& name) {
      confirm();
      bucket.remove(name);
      progress.advance();
    });
  }
  for (const std::string& folder : emptied_folders(*this, files)) {
    confirm();
    bucket.remove_markers(folder);
  }
  for (const Arrival arrival : kArrivals) {
    for_each_of(arrival, arrivals, [&](const std::string& name) {
      confirm();
      bucket.copy(rest.copies.at(name), name);
      progress.advance();
    });
  }
}

}  // namespace robospool
