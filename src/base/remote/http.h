#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace robospool::remote {

struct Response {
  int status = 0;
  /// By lower-case name.
  std::map<std::string, std::string> headers;
  std::string body;
  /// Whether the body went on past the most that was allowed.
  bool is_cut = false;

  /// Empty if there is none.
  std::string header(const std::string& name) const;
};

/// One GET on a connection that stays open for the next. It follows no redirect. Throws TransientFailure or Error,
/// neither of which repeats the headers or more of the URL than its host.
Response http_get(const std::string& url, const std::vector<std::string>& headers, int64_t most_bytes);

/// The absolute form of a link found at `base`.
std::string resolve_link(const std::string& base, const std::string& link);
/// "https://host:443"
std::string origin_of(const std::string& url);

/// The file of trusted certificates: the one that the environment names, else the system's. It may be empty.
std::string certificate_file();

}  // namespace robospool::remote
