#include "support/scratch.h"

#include <cstdlib>
#include <stdexcept>

namespace robospool {

ScratchFolder::ScratchFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "robospool-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw system_error(errno, "cannot make a scratch folder");
  folder_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

Path reference_path(const std::string& name) {
  const char* chosen = std::getenv("ROBOSPOOL_REFERENCE");
  const LocalPath folder = LocalPath(chosen != nullptr && *chosen != '\0' ? chosen : "build/reference") / name;
  if (!std::filesystem::is_directory(folder)) {
    throw std::runtime_error(folder.string() + " is missing: run tests/reference/make.py");
  }
  return Path::parse(folder.string());
}

std::optional<Path> corpus_path(const std::string& name) {
  const char* chosen = std::getenv("ROBOSPOOL_CORPUS");
  const Path corpus = Path::parse(chosen != nullptr ? chosen : "../shared/corpus");
  return corpus.is_folder() ? std::optional(corpus / name) : std::nullopt;
}

}  // namespace robospool
