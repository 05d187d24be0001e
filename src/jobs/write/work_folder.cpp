#include "jobs/write/work_folder.h"

#include "base/hash.h"
#include "base/text.h"
#include "jobs/write/bucket_work_folder.h"
#include "jobs/write/disk_work_folder.h"
#include "model/publishing.h"

namespace robospool {
namespace {

constexpr int64_t kReceiptVersion = 1;
constexpr int64_t kVerdictsVersion = 1;

std::string verdicts_file(const std::string& key) { return "verdicts-" + key + ".json"; }

bool work_folder_has(const Path& destination, std::string_view name) {
  const Path work = destination / kWorkFolderName;
  return work.is_folder() && (work / name).is_file();
}

}  // namespace

std::unique_ptr<WorkFolder> WorkFolder::open(const LocalPath& destination, int threads) {
  if (remote::is_bucket_url(destination.native())) return std::make_unique<BucketWorkFolder>(destination, threads);
  return std::make_unique<DiskWorkFolder>(destination);
}

bool WorkFolder::exists_in(const Path& destination) {
  return work_folder_has(destination, kPlanFile) || is_publishing_in(destination);
}

bool WorkFolder::is_publishing_in(const Path& destination) {
  return work_folder_has(destination, kMovesFile) || work_folder_has(destination, kDoneFile);
}

Error WorkFolder::busy() const {
  return Error(ErrorKind::Io, "another run is writing here")
      .at({.file = destination_})
      .advise("Wait for it to end, or choose another destination.");
}

void WorkFolder::lock_parts(int64_t first, int64_t count) {
  if (count > 0 && !try_lock({kPartLocks.first + first, count})) throw busy();
}

void WorkFolder::lock_all() {
  if (!try_lock(kPartLocks)) throw busy();
}

void WorkFolder::write_sealed(const std::string& name, Json object, int indent) const {
  const std::string digest = digest_of(dump_json(object)).hex();
  object["digest"] = digest;
  write(name, dump_json(object, indent));
}

Json WorkFolder::read_sealed(const std::string& name) const {
  return within({.file = destination_ / kWorkFolderName / name}, [&]() -> Json {
    const std::optional<std::string> text = read(name);
    if (!text) return {};
    Json object = parse_json(*text);
    const Json digest = member(object, "digest");
    if (digest.is_string() && object.erase("digest") == 1 && digest == digest_of(dump_json(object)).hex())
      return object;
    throw Error(ErrorKind::Corrupt, "it is damaged, or was edited");
  });
}

Json WorkFolder::read_unless_damaged(const std::string& name) const try {
  return read_sealed(name);
} catch (const Error& error) {
  if (!is_damage(error)) throw;
  return {};
}

std::string WorkFolder::key_of_plan(Json plan) {
  if (plan.is_null()) return {};
  plan.erase("keeps_destination");
  return digest_of(dump_json(plan)).hex();
}

Json WorkFolder::plan() try {
  Json stored = read_sealed(kPlanFile);
  if (stored.is_null()) stored = read_sealed(std::string(kDoneFile));
  plan_key_ = key_of_plan(stored);
  return stored;
} catch (Error& error) {
  throw error.advise("To start anew, delete " + shell_quoted((destination_ / kWorkFolderName).string()) +
                     ", or convert with --overwrite.");
}

void WorkFolder::store_plan(const Json& plan) {
  write_sealed(kPlanFile, plan, 1);
  plan_key_ = key_of_plan(plan);
}

std::optional<std::vector<bool>> WorkFolder::verdicts(const std::string& key) const {
  const Json json = read_unless_damaged(verdicts_file(key));
  if (member(json, "version") != kVerdictsVersion) return {};
  std::vector<bool> verdicts;
  for (const char flag : text_member(json, "dropped")) verdicts.push_back(flag == '1');
  return verdicts;
}

void WorkFolder::store_verdicts(const std::string& key, const std::vector<bool>& verdicts) const {
  std::string flags;
  for (const bool is_dropped : verdicts) flags += is_dropped ? '1' : '0';
  write_sealed(verdicts_file(key), {{"version", kVerdictsVersion}, {"dropped", flags}});
}

int64_t WorkFolder::shard_count() const {
  return integer_member(read_unless_damaged(kShardsFile), "count").value_or(0);
}

void WorkFolder::note_shard_count(int64_t count) const {
  // GCS takes one write a second to one name.
  if (shard_count() != count) write_sealed(kShardsFile, {{"count", count}});
}

Json WorkFolder::sizes_below(const LocalPath& folder) {
  const Path root = Path::parse(folder.string());
  Json sizes = Json::array();
  for (const Entry& entry : root.list(/*depth=*/8)) {
    if (entry.type == Entry::Type::File) sizes.push_back({entry.path.relative_to(root), entry.size});
  }
  return sizes;
}

Json WorkFolder::receipt_of(const PartRecord& record) {
  return {
      {"version", kReceiptVersion}, {"files", sizes_below(record.receipt.folder)}, {"lengths", record.receipt.lengths},
      {"recoded", record.recoded},  {"lead_in_frames", record.lead_in_frames},     {"detail", record.receipt.detail}};
}

std::optional<PartRecord> WorkFolder::record_from(const Json& receipt, const Part& part, const LocalPath& folder) {
  if (member(receipt, "version") != kReceiptVersion) return {};
  const auto counts = [&](std::string_view key) {
    std::vector<int64_t> numbers;
    for (const Json& number : member(receipt, key)) numbers.push_back(as_integer(number, "a count"));
    return numbers;
  };
  PartRecord record{
      {part, folder, counts("lengths"), member(receipt, "detail")}, counts("recoded"), counts("lead_in_frames")};
  record.lead_in_frames.resize(record.recoded.size());
  return record;
}

}  // namespace robospool
