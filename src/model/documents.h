#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/output.h"
#include "model/dataset.h"
#include "model/finding.h"

/// What people write beside a dataset: its card (README.md), and its licence, notice and citation files.
///
/// A card mixes the author's words with ours. Ours are recognised on reading and made anew on writing, so that they
/// never go stale and the author's are never lost.
namespace robospool {

inline constexpr std::string_view kCardName = "README.md";

struct Documents {
  struct Text {
    std::string name;
    std::string content;
  };

  /// The author's entries of the card's YAML front matter, as typed. None describes the dataset's files.
  std::string card_header;
  /// The author's Markdown.
  std::string card_text;
  /// LICENSE, CITATION.bib and the like.
  std::vector<Text> files;
};

/// Whether a file of this name is a card, a licence or the like.
bool is_document(const std::string& name);

/// Adds those in `folder`, which belong to the dataset that `info` describes. Nothing is added twice, and a second file
/// of one name gets a number.
void collect_documents(const Path& folder, const DatasetInfo& info, Documents& documents, Findings& findings);

/// Whether `file` is a card or a licence that says nothing which `info`'s metadata or `kept` does not.
bool is_redundant_document(const Path& file, const DatasetInfo& info, const Documents& kept);

/// What must be added to `folder`, which holds the dataset `there`, when the episodes of `incoming` join it: the files
/// that it lacks, under free names, and as a notice whatever their card and credits say that its own do not.
Documents documents_to_add(const Path& folder, const DatasetInfo& there, const DatasetInfo& incoming,
                           const Documents& theirs);

/// What a format puts on its card.
struct GeneratedCard {
  /// YAML entries. The author's entry of the same key wins.
  std::string header;
  /// From card_summary(), or empty.
  std::string summary;
};

std::string card_summary(std::string_view format_title, int64_t episodes, int64_t steps, std::optional<double> fps);
/// An existing card with its summary, if it has one, replaced.
std::string with_summary(const std::string& card, std::string_view summary);

/// Writes the files into `folder`, and the card unless there is nothing for it to say. The description and the credits
/// in `info` are shown as plain text.
void write_card(const DatasetInfo& info, const Documents& documents, const LocalPath& folder,
                const GeneratedCard& generated = {});

Json to_json(const Documents& documents);
Documents documents_from_json(const Json& json);

}  // namespace robospool
