#include "jobs/publish/hub.h"

#include "base/file.h"
#include "base/remote/url.h"
#include "formats/registry.h"
#include "jobs/publish/files.h"
#include "jobs/write/destination.h"
#include "jobs/write/sources.h"
#include "model/documents.h"
#include "model/publishing.h"

namespace robospool {
namespace {

std::string repository_named_by(const std::string& text) {
  const remote::Url url = remote::Url::parse(text);
  if (url.key.empty() && (url.revision.empty() || url.revision == "main")) return url.container;
  throw Error(ErrorKind::Usage, "a push goes to the top of a repository's main branch")
      .advise("Name the repository alone: hf://datasets/" + url.container);
}

std::string text_if_present(const Path& file) { return file.is_file() ? read_text(file) : ""; }

std::string local_card(const Path& root) {
  for (const Path& folder : folders_with_documents(root)) {
    const Path file = folder / kCardName;
    if (file.is_file() && stays_within(file, folder)) return read_text(file);
  }
  return {};
}

std::vector<ExtraFile> extra_files(const DatasetInfo& info) {
  Findings told_already;
  const FilesToPush pushed = files_to_push(info, told_already);
  std::vector<ExtraFile> extras;
  for (const std::string& name : pushed.unlisted) {
    if (name != kCardName) extras.push_back({name, pushed.files.at(name).stat().size});
  }
  return extras;
}

std::set<std::string> own_files_on_hub(const Path& top, std::string_view card, const DatasetInfo& incoming) {
  const std::vector<Path> listed = replaceable_files(top, "repository");
  if (listed.empty()) return {};
  std::set<std::string> names;
  std::set<std::string> folders;
  for (const Path& file : listed) {
    const std::string name = file.relative_to(top);
    names.insert(name);
    if (const size_t slash = name.find('/'); slash != std::string::npos) folders.insert(name.substr(0, slash));
  }
  for (const Entry& entry : top.list(kDepthToPush)) {
    const std::string name = entry.path.relative_to(top);
    if (entry.type == Entry::Type::File && notes_extra_file(card, {name, entry.size})) names.insert(name);
  }
  // The folder of a split may have copies of the card and the licence.
  Documents kept;
  Findings ignored;
  SourceFiles({incoming.root}).add_documents(incoming, kept, ignored);
  for (const std::string& folder : folders) {
    for (const Entry& entry : (top / folder).list()) {
      if (entry.type == Entry::Type::File && is_redundant_document(entry.path, incoming, kept)) {
        names.insert(entry.path.relative_to(top));
      }
    }
  }
  return names;
}

}  // namespace

Json describe_hub_push(const Path& source, const std::string& url, const ReadOptions& reading) {
  const std::string repository = repository_named_by(url);
  const DatasetPtr dataset = open_dataset(source, reading);
  const DatasetInfo& info = dataset->info();
  const FilesToPush pushed = files_to_push(info, *reading.findings);
  Json files = Json::array();
  for (const auto& [name, file] : pushed.files) files.push_back(Json::array({name, file.str()}));
  Json splits = Json::array();
  for (const Split& split : info.splits) splits.push_back(split.name);
  return {{"repository", repository},
          {"root", info.root.str()},
          {"format", info.format},
          {"version", info.version},
          {"splits", splits},
          {"files", files},
          {"unlisted", pushed.unlisted},
          {"record", kUnfinishedPushName}};
}

Json compare_with_hub(const Path& source, const std::string& url, const FormatCard& format, Findings& findings) {
  const DatasetPtr dataset = open_dataset(source, ReadOptions());
  std::string card;
  std::string record;
  std::set<std::string> own;
  if (!url.empty()) {
    const Path top = Path::parse(url);
    card = text_if_present(top / kCardName);
    record = text_if_present(top / kUnfinishedPushName);
    if (record.empty()) own = own_files_on_hub(top, card, dataset->info());
  }
  const DatasetInfo& info = dataset->info();
  return {{"card", card_to_publish(*dataset, format, local_card(info.root), card, extra_files(info), findings)},
          {"own", own},
          {"record", record}};
}

}  // namespace robospool
