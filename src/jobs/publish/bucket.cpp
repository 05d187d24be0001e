// A push is a write job without parts. The files that differ are uploaded into the work folder, and the journal that
// publishes a conversion puts them in place.

#include "jobs/publish/bucket.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>

#include "base/hash.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "base/text.h"
#include "formats/arrival_order.h"
#include "formats/registry.h"
#include "jobs/publish/files.h"
#include "jobs/write/bucket_work_folder.h"
#include "jobs/write/destination.h"
#include "jobs/write/sources.h"
#include "media/md5.h"

namespace robospool {
namespace {

struct LocalDataset : FilesToPush {
  SourceFiles sources;
  Documents documents;
};

/// The names of the files that are in the bucket as they are here.
std::set<std::string> files_alike(const LocalDataset& local, const remote::BucketFolder& bucket,
                                  const remote::BucketFolder::Listing& there) {
  std::vector<std::string> names;
  for (const auto& [name, file] : local.files) {
    if (const auto found = there.find(name); found != there.end() && found->second.size == file.stat().size) {
      names.push_back(name);
    }
  }
  Progress progress("Comparing", std::ssize(names), "file");
  parallel_for(std::ssize(names), remote::BucketFolder::kRequests, [&](int64_t i) {
    if (bucket.md5_of(names[i]) != md5_of(File(local.files.at(names[i]), /*may_be_empty=*/true))) names[i].clear();
    progress.advance();
  });
  std::erase(names, "");
  return {names.begin(), names.end()};
}

/// Libraries find tables by a pattern, so a stranger among them would become part of the dataset.
void refuse_stray_table(const std::string& foreign, const LocalDataset& local, const std::string& url) {
  const LocalPath file = foreign;
  if (file.extension() != ".parquet" || !file.has_parent_path()) return;
  const std::string top = file.begin()->string() + "/";
  for (auto own = local.files.lower_bound(top); own != local.files.end() && own->first.starts_with(top); ++own) {
    if (!own->first.ends_with(".parquet") || LocalPath(own->first).parent_path() != file.parent_path()) continue;
    throw Error(ErrorKind::Io, "this table is no part of a dataset, but would be read with this one's")
        .at({.file = remote::join_keys(url, foreign)})
        .advise("Move it away, or choose another destination.");
  }
}

/// Whether the file is a table in one of these folders, at the top or in a split's folder.
bool is_table_in(const std::string& name, std::initializer_list<std::string_view> folders) {
  constexpr std::array kEndings = {".parquet", ".jsonl", ".csv", ".tsv"};
  const std::vector<std::string_view> pieces = split(name, '/');
  const auto is_folder = [&](size_t i) { return i + 1 < pieces.size() && std::ranges::count(folders, pieces[i]) > 0; };
  return (is_folder(0) || is_folder(1)) && std::ranges::count(kEndings, LocalPath(name).extension().string()) > 0;
}

/// Labels and scores go by the numbers of episodes and steps, which only appending leaves as they were.
void refuse_outdated_tables(const std::vector<std::string>& left, const std::set<std::string>& removals,
                            const std::string& url) {
  if (std::ranges::none_of(removals, [](const std::string& name) { return is_table_in(name, {"data"}); })) return;
  for (const std::string& name : left) {
    if (!is_table_in(name, {"meta", "scores"})) continue;
    throw Error(ErrorKind::Io, "this table's rows were made for the episodes that the push would replace")
        .at({.file = remote::join_keys(url, name)})
        .advise("Move it away, or copy it into your folder before the edit, so that its rows follow their episodes.");
  }
}

/// Fills in the report, and returns the files to remove: the stale ones, and those that others replace.
std::set<std::string> compare_with_bucket(const LocalDataset& local, const remote::BucketFolder& bucket,
                                          PushReport& report) {
  const Path destination = Path::parse(bucket.url_of("").str());
  const FolderContent content = sort_out(destination, local.documents);
  const auto name_of = [&](const LocalPath& file) { return file.lexically_relative(destination.key()).string(); };
  const remote::BucketFolder::Listing there = bucket.list("");
  std::set<std::string> alike = files_alike(local, bucket, there);

  std::set<std::string> removals;
  for (const LocalPath& file : content.own) {
    if (!alike.contains(name_of(file))) removals.insert(name_of(file));
  }
  for (const LocalPath& file : content.foreign) {
    const std::string name = name_of(file);
    if (!local.files.contains(name)) {
      refuse_stray_table(name, local, destination.str());
      report.left.push_back(name);
    } else if (!alike.contains(name)) {
      // What describes the old dataset, such as its card, gives way to the new one's, whoever wrote it.
      if (!local.unlisted.contains(name) || !is_dataset(destination)) throw name_taken(file);
      removals.insert(name);
      report.replaced_documents.push_back(name);
    }
  }
  // While anything changes, it must not look like a dataset.
  const bool changes = !removals.empty() || alike.size() < local.files.size();
  for (const auto& [name, file] : local.files) {
    if (changes && arrival_of(name) >= Arrival::InnerMarker && alike.erase(name) > 0) removals.insert(name);
    if (alike.contains(name)) continue;
    report.uploaded.push_back(name);
    report.uploaded_bytes += file.stat().size;
  }
  refuse_outdated_tables(report.left, removals, destination.str());
  report.unchanged = std::ssize(alike);
  for (const std::string& name : removals) {
    if (!local.files.contains(name)) report.removed.push_back(name);
  }
  return removals;
}

/// Each goes by a digest of its identity, so a file that an earlier try uploaded is found only if it has not changed.
void upload_into(BucketJournal& journal, const LocalDataset& local, const std::vector<std::string>& names,
                 const remote::BucketFolder& bucket) {
  const std::string folder = BucketWorkFolder::folder_for("pushed");
  for (const std::string& name : names) {
    const Entry file = local.files.at(name).stat();
    const std::string digest = Hasher().add(file.path.str()).add(file.identity.str()).digest().hex();
    journal.copies[name] = {.key = remote::join_keys(folder, digest), .size = file.size};
  }
  const remote::BucketFolder::Listing earlier = bucket.list(folder);
  Progress progress("Uploading", std::ssize(names), "file");
  parallel_for(std::ssize(names), remote::BucketFolder::kRequests, [&](int64_t i) {
    const remote::Object& wanted = journal.copies.at(names[i]);
    const auto found = earlier.find(wanted.key);
    if (found == earlier.end() || found->second.size != wanted.size) {
      bucket.upload(wanted.key, local.files.at(names[i]).key());
    }
    progress.advance();
  });
}

Error unfinished_in_bucket(const std::string& url, bool is_publishing) {
  const std::string work = shell_quoted(remote::join_keys(url, kWorkFolderName));
  return Error(ErrorKind::Io, "an unfinished job is here")
      .at({.file = url})
      .advise(is_publishing ? "Complete it first: robospool finish " + shell_quoted(url)
                            : "Run its convert command again to complete it, or give it up by deleting " + work);
}

void push_under_lock(const LocalDataset& local, const remote::BucketFolder& bucket, PushReport& report) {
  const std::string url = bucket.url_of("").str();
  std::optional<BucketWorkFolder> folder;
  const auto lock = [&] {
    folder.emplace(url, 1);
    folder->lock_all();
    return folder->plan();
  };
  Json plan = lock();
  if (folder->is_publishing()) {
    folder->resume_publishing();
    plan = lock();
  }
  if (!plan.is_null()) throw unfinished_in_bucket(url, /*is_publishing=*/false);
  BucketJournal journal;
  try {
    journal.removals = compare_with_bucket(local, bucket, report);
  } catch (const Error&) {
    if (bucket.list(BucketWorkFolder::folder_for("")).empty()) folder->remove_if_unplanned();
    throw;
  }
  if (report.uploaded.empty() && journal.removals.empty()) return folder->remove_if_unplanned();
  try {
    upload_into(journal, local, report.uploaded, bucket);
    local.sources.require_unchanged();
    folder->carry_out(journal);
  } catch (Error& error) {
    throw error.advise("The files that have arrived are kept: the same command goes on from them.");
  }
}

}  // namespace

Json to_json(const PushReport& report) {
  return {{"uploaded", report.uploaded},
          {"uploaded_bytes", report.uploaded_bytes},
          {"unchanged", report.unchanged},
          {"removed", report.removed},
          {"left", report.left}};
}

PushReport push_to_bucket(const Path& source, const std::string& url, bool is_dry_run, const ReadOptions& reading) {
  return on_disk([&] {
    const DatasetPtr dataset = open_dataset(source, reading);
    const DatasetInfo& info = dataset->info();
    LocalDataset local{files_to_push(info, *reading.findings), SourceFiles({info.root})};
    Findings told_already;
    local.sources.add_documents(info, local.documents, told_already);
    const Path destination = folder_or_bucket(url);
    const remote::BucketFolder bucket(remote::Url::parse(url));
    PushReport report;
    if (!is_dry_run) {
      push_under_lock(local, bucket, report);
    } else if (WorkFolder::exists_in(destination)) {
      throw unfinished_in_bucket(destination.str(), WorkFolder::is_publishing_in(destination));
    } else {
      compare_with_bucket(local, bucket, report);
    }
    if (!report.replaced_documents.empty()) {
      reading.findings->warn("files-replaced", {.file = destination.str()},
                             "these files differ from yours of the same name, and {} replaced: {}",
                             is_dry_run ? "would be" : "were", first_few(report.replaced_documents));
    }
    if (!report.left.empty()) {
      reading.findings->warn("files-left", {.file = destination.str()},
                             "these files are no part of the dataset, and stay: {}", first_few(report.left));
    }
    return report;
  });
}

}  // namespace robospool
