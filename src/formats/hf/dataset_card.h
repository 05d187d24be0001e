#pragma once

#include <string>
#include <string_view>

#include "base/json.h"

/// A Hub repository's README.md is YAML between two lines of dashes, then text. Two of the YAML's entries, `configs`
/// and `dataset_info`, describe the files. All else is the author's (see model/documents.h).
namespace robospool::hf {

/// Every scalar in these is text.
struct DatasetCard {
  Json configs;
  Json dataset_info;
  Json license;
};

DatasetCard parse_card(std::string_view card);

/// A card's list of features as dataset_info.json spells them, as far as types and shapes go.
Json features_of_card(const Json& listed);

/// For editing: an object with those of the two entries that the card has. Its keys and scalars are YAML source text,
/// since `no` and `'no'` differ.
Json layout_entries(std::string_view card);
/// Text as a YAML scalar, and the reverse.
std::string yaml_scalar(const std::string& text);
std::string scalar_text(const Json& scalar);
/// Such entries as YAML, in the style of the `datasets` library.
std::string to_yaml(const Json& entries);
/// The card with these entries in place of its own. Their comments and all other lines stay.
std::string with_entries(std::string card, const Json& entries);

}  // namespace robospool::hf
