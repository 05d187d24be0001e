#include "model/documents.h"

#include <algorithm>
#include <array>
#include <cctype>

#include <arrow/util/base64.h>
#include <strings.h>

#include "base/arrow_status.h"
#include "base/file.h"
#include "base/text.h"
#include "model/card_text.h"
#include "model/carried_files.h"

namespace robospool {
namespace {

constexpr std::array kLegalWords = {"license", "licence",  "licenses", "copying",     "copyright",
                                    "notice",  "citation", "authors",  "attribution", "terms"};
constexpr std::array kTextExtensions = {"", ".txt", ".md", ".rst", ".bib", ".cff", ".pdf", ".html"};
/// The REUSE convention keeps one file for each licence in this folder.
constexpr std::string_view kLicencesFolder = "LICENSES";

bool is_card(const std::string& name) { return strcasecmp(name.c_str(), std::string(kCardName).c_str()) == 0; }

/// LICENSE.apache, DATA_LICENSE and terms-of-use.md are. license_plate.png is not.
bool is_legal_text(const std::string& name) {
  std::string lower = lower_case(name);
  const bool is_text = std::ranges::count(kTextExtensions, LocalPath(lower).extension().string()) > 0;
  std::ranges::replace_if(lower, [](unsigned char c) { return std::isalpha(c) == 0; }, ' ');
  const auto words = split(lower, ' ');
  const auto word = std::ranges::find_first_of(words, kLegalWords);
  return word != words.end() && (is_text || (word == words.begin() && std::isupper(name[1]) != 0));
}

void add_card(const Documents& card, Documents& documents) {
  std::string displaced;
  for (const std::string& entry : header_entries(card.card_header)) {
    if (!has_key(documents.card_header, key_of(entry))) {
      documents.card_header += entry;
    } else if (std::ranges::count(header_entries(documents.card_header), entry) == 0) {
      displaced += entry;
    }
  }
  // A key can stand only once, and the licence of a second source binds no less than that of the first.
  for (const std::string& text : {plain_section("Another source's card says", displaced), card.card_text}) {
    if (documents.card_text.find(text) != std::string::npos) continue;
    documents.card_text += (documents.card_text.empty() ? "" : "\n") + text;
  }
}

bool holds_text(const Documents& documents, const std::string& content) {
  return std::ranges::count(documents.files, content, &Documents::Text::content) > 0;
}

void add_file(const LocalPath& name, std::string content, Documents& documents) {
  if (holds_text(documents, content)) return;
  std::string free_name = name;
  for (int number = 2; std::ranges::count(documents.files, free_name, &Documents::Text::name) > 0; ++number) {
    free_name = fmt::format("{}-{}{}", name.stem().string(), number, name.extension().string());
  }
  documents.files.push_back({free_name, std::move(content)});
}

}  // namespace

bool is_document(const std::string& name) { return is_card(name) || is_legal_text(name); }

void collect_documents(const Path& folder, const DatasetInfo& info, Documents& documents, Findings& findings) {
  for (const Entry& entry : folder.list()) {
    const std::string name = entry.path.name();
    if (entry.type != Entry::Type::File || !is_document(name)) continue;
    if (!may_carry(entry.path, folder, findings)) continue;
    if (is_card(name)) {
      add_card(parse_card_text(read_text(entry.path), info), documents);
    } else {
      add_file(name, read_text(entry.path), documents);
    }
  }
  if (!folder.is_folder() || !(folder / kLicencesFolder).is_folder()) return;
  for (const Entry& entry : (folder / kLicencesFolder).list()) {
    if (entry.type != Entry::Type::File || !may_carry(entry.path, folder, findings)) continue;
    add_file("LICENSE-" + entry.path.name(), read_text(entry.path), documents);
  }
}

bool is_redundant_document(const Path& file, const DatasetInfo& info, const Documents& kept) {
  if (!is_document(file.name())) return false;
  const std::string text = read_text(file);
  if (!is_card(file.name())) return holds_text(kept, text);
  Documents both = kept;
  add_card(parse_card_text(text, info), both);
  return both.card_header == kept.card_header && both.card_text == kept.card_text;
}

Documents documents_to_add(const Path& folder, const DatasetInfo& there, const DatasetInfo& incoming,
                           const Documents& theirs) {
  Documents all;
  Findings ignored;
  collect_documents(folder, there, all, ignored);
  std::string new_entries;
  for (const std::string& entry : header_entries(theirs.card_header)) {
    if (std::ranges::count(header_entries(all.card_header), entry) == 0) new_entries += entry;
  }
  std::string notice;
  const auto add_unless_said = [&](const std::string& text) {
    const auto says_it = [&](const std::string& known) { return known.find(text) != std::string::npos; };
    if (!says_it(all.card_text) && std::ranges::none_of(all.files, says_it, &Documents::Text::content))
      notice += text + "\n";
  };
  add_unless_said(plain_section("Card", new_entries));
  const auto ours = plain_sections({.credits = there.credits});
  for (const std::string& section : plain_sections({.credits = incoming.credits})) {
    if (std::ranges::count(ours, section) == 0) add_unless_said(section);
  }
  add_unless_said(theirs.card_text);

  for (const Entry& entry : folder.list()) all.files.push_back({entry.path.name()});
  const auto earlier = std::ssize(all.files);
  for (const auto& [name, content] : theirs.files) add_file(name, content, all);
  if (!notice.empty()) add_file("NOTICE.md", "# From a dataset whose episodes were appended\n\n" + notice, all);
  return {.files = {all.files.begin() + earlier, all.files.end()}};
}

void write_card(const DatasetInfo& info, const Documents& documents, const LocalPath& folder,
                const GeneratedCard& generated) {
  for (const auto& [name, content] : documents.files) write_file((Path::parse(folder.string()) / name).key(), content);
  if (documents.card_header.empty() && generated.header.empty() && documents.card_text.empty()) return;
  write_file(folder / kCardName, compose_card(info, documents, generated));
}

// In Base64, since a licence need not be UTF-8 and JSON must.
Json to_json(const Documents& documents) {
  using arrow::util::base64_encode;
  Json json = {{"card_header", base64_encode(documents.card_header)},
               {"card_text", base64_encode(documents.card_text)}};
  for (const auto& [name, content] : documents.files) json["files"][name] = base64_encode(content);
  return json;
}

Documents documents_from_json(const Json& json) {
  const auto decoded = [](const std::string& text) { return ok(arrow::util::base64_decode(text)); };
  Documents documents = {decoded(text_member(json, "card_header")), decoded(text_member(json, "card_text"))};
  for (const auto& [name, content] : as_object(member(json, "files"), "the documents").items()) {
    documents.files.push_back({name, decoded(as_text(content, "a document"))});
  }
  return documents;
}

}  // namespace robospool
