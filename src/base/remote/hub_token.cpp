#include "base/remote/hub_token.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <spawn.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/remote/requests.h"
#include "base/text.h"

namespace robospool::remote {
namespace {

/// Empty if it is absent. It may be rewritten at any moment, which read_text() would take for an error.
std::string secret_in(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

std::string cleaned_token(std::string token) {
  std::erase_if(token, [](char c) { return c == '\r' || c == '\n'; });
  return std::string(trimmed(token));
}

/// Each login is a section of an INI file.
bool has_refresh_token(const std::filesystem::path& stored_tokens, const std::string& token) {
  const std::string text = secret_in(stored_tokens);
  return std::ranges::any_of(split(text, '['), [&](std::string_view section) {
    return section.find(token) != section.npos && section.find("\nrefresh_token") != section.npos;
  });
}

/// `hf auth token` refreshes a token that is about to expire, stores it and prints it.
void have_hf_refresh() {
  std::array<std::string, 3> words = {"sh", "-c", "HF_HUB_DISABLE_UPDATE_CHECK=1 hf auth token >/dev/null 2>&1"};
  std::array<char*, 4> arguments = {words[0].data(), words[1].data(), words[2].data(), nullptr};
  pid_t child = 0;
  if (posix_spawn(&child, "/bin/sh", nullptr, nullptr, arguments.data(), environ) != 0) return;
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
}

}  // namespace

bool is_on(const char* name) {
  const std::string value = setting({name});
  return std::ranges::any_of(std::array{"1", "on", "yes", "true"},
                             [&](const char* word) { return strcasecmp(value.c_str(), word) == 0; });
}

HubToken::HubToken() {
  if (is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return;
  given_ = cleaned_token(setting({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}));
  if (!given_.empty()) return;
  const std::string caches = setting({"XDG_CACHE_HOME"}, setting({"HOME"}) + "/.cache");
  file_ = setting({"HF_TOKEN_PATH"}, setting({"HF_HOME"}, caches + "/huggingface") + "/token");
  if (file_.starts_with("~/")) file_.replace(0, 1, setting({"HOME"}));
  file_ = std::filesystem::absolute(file_);
}

std::string HubToken::current() const { return file_.empty() ? given_ : cleaned_token(secret_in(file_)); }

bool HubToken::renew(const std::string& refused) const {
  const std::lock_guard lock(mutex_);
  if (!file_.empty() && current() == refused && tried_ != refused &&
      has_refresh_token(std::filesystem::path(file_).replace_filename("stored_tokens"), refused)) {
    tried_ = refused;
    have_hf_refresh();
  }
  return current() != refused;
}

}  // namespace robospool::remote
