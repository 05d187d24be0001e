#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace httplib {
class Server;
}

namespace robospool::viewer {

struct Request {
  /// What follows the token.
  std::string path;
  std::map<std::string, std::string, std::less<>> parameters;
  /// Only a POST has one.
  std::optional<std::string> body;
};

struct Reply {
  std::string content_type;
  std::string body;
  int status = 200;
};

struct ListenOptions {
  std::string host = "127.0.0.1";
  /// Without one, the first that is free from a customary one on. 0 lets the system choose.
  std::optional<int> port;
  /// Names by which browsers may ask for us, besides `host`, localhost and any numeric address.
  std::vector<std::string> allowed_hosts;
};

/// Answers the GET and POST requests of our own page, and refuses all others. Every path starts with a random token,
/// which only url() tells, so other users of the machine can do nothing. The page's own addresses are relative and so
/// carry it. A cookie would not do: browsers send those to every port of a host.
class HttpServer {
 public:
  /// Takes the port. Connections wait until run().
  explicit HttpServer(const ListenOptions& options);
  ~HttpServer();

  std::string url() const;
  /// Calls `answer` from many threads, until the process is interrupted.
  void run(const std::function<Reply(const Request&)>& answer);

 private:
  const ListenOptions options_;
  /// "/TOKEN"
  const std::string prefix_;
  std::unique_ptr<httplib::Server> server_;
  int port_ = -1;
};

}  // namespace robospool::viewer
