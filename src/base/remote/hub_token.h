#pragma once

#include <mutex>
#include <string>

namespace robospool::remote {

/// Whether one of huggingface_hub's environment variables is set to yes.
bool is_on(const char* name);

/// The user's token for the Hub, found where huggingface_hub looks. One from a login in the browser expires, and
/// huggingface_hub then replaces it in its file. For use within with_retries(), from any thread.
class HubToken {
 public:
  HubToken();

  /// Empty if there is none.
  std::string current() const;
  /// For a token that the Hub has refused: whether there is another to try. If the login can be refreshed, the `hf`
  /// command is run to do so, since the stored tokens and their lock are its own.
  bool renew(const std::string& refused) const;

 private:
  /// The token is in one of these two.
  std::string given_;
  std::string file_;
  mutable std::mutex mutex_;
  /// The last token that `hf` was asked to refresh.
  mutable std::string tried_;
};

}  // namespace robospool::remote
