#include "viewer/http_server.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <future>

#include <arpa/inet.h>
#include <fmt/ranges.h>
#include <httplib.h>
#include <strings.h>
#include <unistd.h>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/output.h"

namespace robospool::viewer {
namespace {

using namespace std::chrono_literals;

constexpr int kCustomaryPort = 8420;
constexpr int kPortsToTry = 50;
/// A connection holds its thread, and a browser opens six.
constexpr int kConnections = 24;
constexpr size_t kTokenBytes = 16;
constexpr size_t kMostBodyBytes = 64 << 20;

Reply refusal(int status, std::string why) { return {"text/plain; charset=utf-8", std::move(why) + "\n", status}; }

bool is_numeric_address(const std::string& name) {
  in6_addr address;
  return inet_pton(AF_INET, name.c_str(), &address) == 1 || inet_pton(AF_INET6, name.c_str(), &address) == 1;
}

/// A Host header without its port, which a tunnel changes, or an IPv6 address's brackets.
std::string host_name(const std::string& header) {
  return header.starts_with('[') ? header.substr(1, header.find(']') - 1) : header.substr(0, header.find(':'));
}

/// Another site can point a name of its own at this machine (DNS rebinding), but cannot pass for a numeric address.
bool is_allowed_host(const std::string& name, const ListenOptions& options) {
  const auto is_name = [&](const std::string& ours) { return strcasecmp(ours.c_str(), name.c_str()) == 0; };
  return is_numeric_address(name) || is_name("localhost") || is_name(options.host) ||
         std::ranges::any_of(options.allowed_hosts, is_name);
}

std::string random_token() {
  std::array<uint8_t, kTokenBytes> bytes;
  if (getentropy(bytes.data(), bytes.size()) != 0) throw system_error(errno, "get random bytes for the viewer's token");
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

/// Takes the same time wherever the two differ, so that a token cannot be guessed digit by digit.
bool starts_with_secret(std::string_view text, std::string_view secret) {
  if (text.size() < secret.size()) return false;
  volatile int difference = 0;
  for (size_t i = 0; i < secret.size(); ++i) difference = difference | (text[i] ^ secret[i]);
  return difference == 0;
}

std::optional<Reply> find_refusal(const httplib::Request& request, const ListenOptions& options,
                                  const std::string& prefix) {
  if (!is_allowed_host(host_name(request.get_header_value("Host")), options)) {
    return refusal(403, "This viewer does not answer to that host name. Start it with --allow-host NAME.");
  }
  const std::string home = prefix + "/";
  if (!starts_with_secret(request.path, home)) {
    return refusal(403, "Open the whole address that `robospool view` printed. It is another at each start.");
  }
  if (request.method != "GET" && request.method != "POST") return refusal(405, "The viewer takes GET and POST.");
  // The library bounds a body by its stated length only.
  if (request.has_header("Transfer-Encoding") || request.has_header("Content-Encoding")) {
    return refusal(411, "A body must be plain, and state its length.");
  }
  const std::string site = request.get_header_value("Sec-Fetch-Site");
  if (request.path != home && (site == "cross-site" || site == "same-site")) {
    return refusal(403, "Other sites may link to the viewer, but not read from it.");
  }
  return {};
}

/// The library's default would share the port with any other viewer that has it.
void reuse_address_only(int socket) {
  const int yes = 1;
  setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
}

void send(Reply reply, httplib::Response& response) {
  response.status = reply.status;
  if (reply.body.empty()) return;
  // The library would compress a body that it is given whole, with Brotli at its slowest.
  const auto body = std::make_shared<const std::string>(std::move(reply.body));
  response.set_content_provider(body->size(), reply.content_type,
                                [body](size_t offset, size_t length, httplib::DataSink& sink) {
                                  return sink.write(body->data() + offset, length);
                                });
}

int bind_port(httplib::Server& server, const ListenOptions& options) {
  if (options.port && (*options.port < 0 || *options.port > UINT16_MAX)) {
    throw Error(ErrorKind::Usage, "--port cannot be {}", *options.port);
  }
  const int first = options.port.value_or(kCustomaryPort);
  if (first == 0) return server.bind_to_any_port(options.host);
  for (int port = first; port < first + (options.port ? 1 : kPortsToTry); ++port) {
    if (server.bind_to_port(options.host, port)) return port;
  }
  return -1;
}

}  // namespace

HttpServer::HttpServer(const ListenOptions& options)
    : options_(options), prefix_("/" + random_token()), server_(std::make_unique<httplib::Server>()) {
  server_->new_task_queue = [] { return new httplib::ThreadPool(kConnections); };
  server_->set_socket_options(reuse_address_only);
  server_->set_tcp_nodelay(true);
  server_->set_keep_alive_max_count(1000);
  server_->set_keep_alive_timeout(1);  // Stopping waits for idle connections.
  server_->set_write_timeout(30);
  server_->set_payload_max_length(kMostBodyBytes);
  server_->set_default_headers({
      {"Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'"},
      {"X-Content-Type-Options", "nosniff"},
      {"Cross-Origin-Resource-Policy", "same-origin"},
      {"Referrer-Policy", "no-referrer"},
      {"Cache-Control", "no-store"},  // The same port may show another dataset tomorrow.
  });
  port_ = bind_port(*server_, options);
  if (port_ < 0) {
    throw Error(ErrorKind::Io, "cannot listen on {}, port {}", options.host, options.port.value_or(kCustomaryPort))
        .advise("The port may be taken, or the address not this machine's. Try another --port or --host.");
  }
}

HttpServer::~HttpServer() = default;

std::string HttpServer::url() const {
  const bool is_ipv6 = options_.host.find(':') != std::string::npos;
  return fmt::format("http://{}:{}{}/", is_ipv6 ? "[" + options_.host + "]" : options_.host, port_, prefix_);
}

void HttpServer::run(const std::function<Reply(const Request&)>& answer) {
  // Before routing, so that a stranger's body is never read.
  server_->set_pre_routing_handler([&](const httplib::Request& request, httplib::Response& response) {
    // Replies are whole. The library would serve ranges of them, unchecked.
    const_cast<httplib::Request&>(request).ranges.clear();
    if (std::optional<Reply> refused = find_refusal(request, options_, prefix_)) {
      response.set_header("Connection", "close");
      send(std::move(*refused), response);
    } else if (request.method == "POST") {
      return httplib::Server::HandlerResponse::Unhandled;
    } else {
      send(answer({request.path.substr(prefix_.size()), {request.params.begin(), request.params.end()}}), response);
    }
    return httplib::Server::HandlerResponse::Handled;
  });
  server_->Post(".*", [&](const httplib::Request& request, httplib::Response& response) {
    send(answer({request.path.substr(prefix_.size()), {}, request.body}), response);
  });
  std::future<bool> listening = std::async(std::launch::async, [&] { return server_->listen_after_bind(); });
  bool is_stopping = false;
  while (listening.wait_for(100ms) == std::future_status::timeout) {
    try {
      if (!is_stopping && server_->is_running()) check_interrupt();
    } catch (const Error&) {
      is_stopping = true;
      server_->stop();
    }
  }
  if (!is_stopping) throw Error(ErrorKind::Io, "the system no longer accepts connections on port {}", port_);
}

}  // namespace robospool::viewer
