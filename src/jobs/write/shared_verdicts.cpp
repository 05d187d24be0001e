#include "jobs/write/shared_verdicts.h"

#include <chrono>
#include <thread>

#include "base/hash.h"
#include "base/interrupt.h"
#include "base/version.h"
#include "jobs/write/append.h"
#include "media/recode.h"

namespace robospool {
namespace {

std::string key_of_verdicts(const Provenance& provenance, const SourceFiles& sources, std::string_view filter,
                            const std::vector<int64_t>& episodes) {
  Hasher hasher;
  hasher.add(filter).add(dump_json(provenance.options)).add(dump_json(sources.fingerprints()));
  hasher.add(sources.identities()).add(version()).add(codec_versions());
  for (const int64_t episode : episodes) hasher.add(episode);
  return hasher.digest().hex();
}

}  // namespace

SharedVerdicts::SharedVerdicts(std::function<Provenance()> provenance, const WriteOptions& options)
    : provenance_(std::move(provenance)), options_(options) {}

SharedVerdicts::~SharedVerdicts() {
  if (folder_) folder_->remove_if_unplanned();
}

std::vector<bool> SharedVerdicts::get(std::string_view filter, const std::vector<int64_t>& episodes,
                                      const FilterRun& run) {
  return on_disk([&] {
    const Path destination = find_destination(options_);
    const bool is_shared = options_.shard || options_.only_plans || WorkFolder::exists_in(destination);
    if (!is_shared || WorkFolder::is_publishing_in(destination)) return run();
    const Provenance provenance = provenance_();
    const SourceFiles sources(provenance.sources);
    sources.require_apart_from(destination, /*replaces=*/!options_.append);
    const std::string key = key_of_verdicts(provenance, sources, filter, episodes);

    if (!folder_) folder_ = WorkFolder::open(destination.key(), 1);
    WorkFolder& folder = *folder_;
    std::optional<std::vector<bool>> verdicts;
    // The wait may be long, and lock_plan() cannot be interrupted.
    while (!(verdicts = folder.verdicts(key)) && !folder.try_lock_plan()) {
      check_interrupt();
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
    if (!verdicts) verdicts = folder.verdicts(key);
    if (!verdicts) {
      verdicts = run();
      sources.require_unchanged();
      folder.store_verdicts(key, *verdicts);
    }
    folder.unlock_plan();
    return *verdicts;
  });
}

}  // namespace robospool
