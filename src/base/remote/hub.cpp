// The Hugging Face Hub's HTTP API, used as huggingface_hub uses it.

#include <algorithm>
#include <cstring>
#include <set>

#include <arrow/util/uri.h>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/lru_cache.h"
#include "base/remote/http.h"
#include "base/remote/hub_token.h"
#include "base/remote/requests.h"
#include "base/remote/store.h"
#include "base/text.h"

namespace robospool::remote {
namespace {

constexpr int kMostRedirects = 10;
constexpr int64_t kMostPages = 10'000;
constexpr int64_t kPageBytes = 64 << 20;

std::string escaped_key(std::string_view key) { return replaced(arrow::util::UriEscape(key), "%2F", "/"); }

/// From `RateLimit: "api";r=0;t=55`, which has the requests and the seconds left, else from Retry-After.
double seconds_to_wait(const Response& response) {
  const std::string limit = replaced(response.header("ratelimit"), " ", "");
  const std::vector<std::string_view> fields = split(limit, ';');
  const bool is_spent =
      response.status == 429 && fields.size() >= 3 && fields[1] == "r=0" && fields[2].starts_with("t=");
  const auto seconds = is_spent ? parse_integer(fields[2].substr(2)) : parse_integer(response.header("retry-after"));
  return static_cast<double>(std::max<int64_t>(seconds.value_or(0), 0));
}

/// From `Link: <URL>; rel="next"`.
std::string next_page(const Response& response) {
  const std::string links = response.header("link");
  for (const std::string_view link : split(links, '<')) {
    const size_t end = link.find('>');
    if (end != std::string_view::npos && link.find("next", end) != std::string_view::npos) {
      return std::string(link.substr(0, end));
    }
  }
  return {};
}

Json json_of(const Response& response) try { return parse_json(response.body); } catch (const Error&) {
  throw Error(ErrorKind::Io, "the answer is not the Hub's JSON").advise("Check HF_ENDPOINT, and any proxy.");
}

class HubRepository final : public Store {
 public:
  explicit HubRepository(const Url& url)
      : name_(url.container),
        revision_(url.revision.empty() ? "main" : url.revision),
        endpoint_(setting({"HF_ENDPOINT"}, "https://huggingface.co")) {
    while (endpoint_.ends_with('/')) endpoint_.pop_back();
  }

  std::vector<Object> list(const std::string& folder) override {
    std::vector<Object> objects;
    std::set<std::string> pages;
    std::string url = join_keys(api("tree", commit()), arrow::util::UriEscape(folder));
    for (;;) {
      check_interrupt();
      if (!pages.insert(url).second || pages.size() > kMostPages) throw Error(ErrorKind::Io, "its listing has no end");
      const Response page = get(url);
      if (page.header("x-error-code") == "EntryNotFound") return objects;
      require_success(page);
      const Json entries = json_of(page);
      for (const Json& entry : as_array(entries, "a listing")) {
        objects.push_back({text_member(entry, "path"), text_member(entry, "type") == "directory",
                           std::max<int64_t>(integer_member(entry, "size").value_or(0), 0),
                           stamp_of(text_member(entry, "oid"))});
      }
      if (next_page(page).empty()) return objects;
      url = resolve_link(url, next_page(page));
    }
  }

  std::optional<Object> find(const std::string& key) override {
    const std::vector<Object> objects = list(parent_key(key));
    const auto found = std::ranges::find(objects, key, &Object::key);
    return found == objects.end() ? std::nullopt : std::optional(*found);
  }

  void read(const Object& file, int64_t offset, int64_t length, uint8_t* out) override {
    const std::string source =
        fmt::format("{}/datasets/{}/resolve/{}/{}", endpoint_, name_, commit(), escaped_key(file.key));
    const std::string range = fmt::format("{}-{}", offset, offset + length - 1);
    const std::vector<std::string> headers = {"Range: bytes=" + range, "Accept-Encoding: identity"};
    with_retries([&] {
      // Where a file was found is good for a while, and costs neither a redirect nor a share of the rate limit.
      std::string url = location_of(file.key, source);
      const bool is_shortcut = url != source;
      Response response = follow(url, headers, length);
      if (is_shortcut && response.status >= 400) response = follow(url = source, headers, length);
      require_success(response);
      const bool is_whole = response.status == 200 && length == file.size;
      if (!is_whole && !response.header("content-range").starts_with("bytes " + range + "/")) {
        throw Error(ErrorKind::Io, "{} does not serve the byte ranges asked for", origin_of(url));
      }
      if (response.is_cut || std::ssize(response.body) != length)
        throw TransientFailure("the answer has the wrong size");
      std::memcpy(out, response.body.data(), length);
      if (length == file.size) return;
      const std::lock_guard lock(mutex_);
      locations_[file.key] = url;
    });
  }

 private:
  static int64_t stamp_of(const std::string& hash) {
    return std::strtoll(hash.substr(0, 15).c_str(), nullptr, /*base=*/16);
  }

  std::string api(std::string_view verb, std::string_view revision) const {
    return fmt::format("{}/api/datasets/{}/{}/{}", endpoint_, name_, verb, revision);
  }

  /// Everything is read from one commit, whatever is pushed meanwhile.
  std::string commit() {
    return *commit_.get(0, [&] {
      if (is_on("HF_HUB_OFFLINE")) throw Error(ErrorKind::Io, "HF_HUB_OFFLINE forbids reading from the Hub");
      const Response response = get(api("revision", arrow::util::UriEscape(revision_)) + "?expand=sha");
      require_success(response);
      return std::make_shared<const std::string>(
          arrow::util::UriEscape(as_text(member(json_of(response), "sha"), "sha")));
    });
  }

  std::string location_of(const std::string& key, const std::string& otherwise) {
    const std::lock_guard lock(mutex_);
    const auto found = locations_.find(key);
    return found == locations_.end() ? otherwise : found->second;
  }

  Response get(std::string url) const {
    Response response;
    with_retries([&] { response = follow(url, {}, kPageBytes); });
    return response;
  }

  /// Leaves in `url` where the answer came from. The token goes to the endpoint's own origin alone.
  Response follow(std::string& url, const std::vector<std::string>& headers, int64_t most_bytes) const {
    for (int hops = 0; hops <= kMostRedirects; ++hops) {
      std::vector<std::string> sent = headers;
      const bool is_endpoint = origin_of(url) == origin_of(endpoint_);
      const std::string token = is_endpoint ? token_.current() : "";
      if (!token.empty()) sent.push_back("Authorization: Bearer " + token);
      Response response = http_get(url, sent, most_bytes);
      if (response.status == 401 && is_endpoint && token_.renew(token)) continue;
      std::string& said = response.headers["x-error-message"];
      if (!token.empty()) said = replaced(said, token, "(the token)");
      if (response.status == 408 || response.status == 429 || response.status >= 500) {
        throw TransientFailure(complaint(response), seconds_to_wait(response));
      }
      if (response.status / 100 != 3 || response.header("location").empty()) return response;
      url = resolve_link(url, response.header("location"));
    }
    throw Error(ErrorKind::Io, "the Hub redirects in a circle");
  }

  static std::string complaint(const Response& response) {
    const std::string said = response.header("x-error-message");
    return fmt::format("the Hub answered {}{}{}", response.status, said.empty() ? "" : ": ", shortened(said, 300));
  }

  void require_success(const Response& response) const {
    if (response.status / 100 == 2) return;
    const std::string code = response.header("x-error-code");
    if (code == "RevisionNotFound") throw Error(ErrorKind::Missing, "the dataset has no revision '{}'", revision_);
    Error error(code == "RepoNotFound" ? ErrorKind::Missing : ErrorKind::Io, "{}", complaint(response));
    if (code == "GatedRepo") error.advise("Accept the dataset's terms on its page, and set HF_TOKEN.");
    if (code == "RepoNotFound" || response.status == 401 || response.status == 403) {
      error.advise(response.status == 401 && !token_.current().empty()
                       ? "The token may have expired. Run hf auth login, or set another HF_TOKEN."
                       : "Check the name. A private dataset needs HF_TOKEN, or hf auth login.");
    }
    throw error;
  }

  const std::string name_;
  const std::string revision_;
  std::string endpoint_;
  const HubToken token_;
  LruCache<int, std::string> commit_{1};
  ForkSafeMutex mutex_;
  std::map<std::string, std::string> locations_;
};

}  // namespace

std::shared_ptr<Store> open_hub_repository(const Url& url) { return std::make_shared<HubRepository>(url); }

}  // namespace robospool::remote
