#include "viewer/site.h"

#include <algorithm>

#include "base/hash.h"
#include "base/limits.h"
#include "base/text.h"
#include "viewer/overview.h"
#include "viewer/page_files.h"
#include "views/recipe/reading.h"

namespace robospool::viewer {
namespace {

constexpr std::string_view kApi = "/api/";
constexpr int64_t kRemoteSample = 24;
constexpr int kThumbnailSide = 384;

// The most that one request may ask for.
constexpr int64_t kMostStills = 16;
constexpr int64_t kMostPackets = 64;
constexpr int64_t kMostTexts = 1024;
constexpr int64_t kMostNumberSteps = 1 << 16;

Reply json_reply(const Json& value) { return {"application/json", dump_json(value)}; }
Reply bytes_reply(std::string bytes) { return {"application/octet-stream", std::move(bytes)}; }
Reply doubles_reply(std::span<const double> values) {
  return bytes_reply({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}
Reply text_reply(int status, std::string text) { return {"text/plain; charset=utf-8", std::move(text), status}; }

/// The request was sound and the page shows the fault in place, so the status does not call it a failure.
Reply fault_reply(std::string_view message) { return {"application/problem+json", dump_json({{"detail", message}})}; }

Reply page_file(std::string_view path) {
  const std::span<const PageFile> files = page_files();
  const auto file = std::ranges::find(files, path == "/" ? "index.html" : path.substr(1), &PageFile::name);
  if (file == files.end()) return text_reply(404, "There is no such page.");
  const std::string_view type = file->name.ends_with(".js")    ? "text/javascript"
                                : file->name.ends_with(".css") ? "text/css"
                                : file->name.ends_with(".svg") ? "image/svg+xml"
                                                               : "text/html";
  return {fmt::format("{}; charset=utf-8", type), std::string(file->content)};
}

std::string_view parameter(const Request& request, std::string_view name) {
  const auto found = request.parameters.find(name);
  return found == request.parameters.end() ? std::string_view() : found->second;
}

int64_t parse_up_to(std::string_view text, int64_t most, std::string_view name) {
  const std::optional<int64_t> number = parse_integer(text);
  if (number && *number >= 0 && *number <= most) return *number;
  throw Error(ErrorKind::Usage, "'{}' must be a number from 0 to {}", name, most);
}

int64_t number_in(const Request& request, std::string_view name, int64_t most) {
  return parse_up_to(parameter(request, name), most, name);
}

bool flag_in(const Request& request, std::string_view name) { return parameter(request, name) == "1"; }

}  // namespace

Site::Site(Source source, DatasetView view, Marks& marks)
    : source_(std::move(source)),
      view_(std::move(view)),
      marks_(marks),
      overview_(dump_json(describe_overview(source_, view_))),
      envelopes_(view_.dataset),
      summaries_(view_.dataset, source_.path.is_local() ? std::nullopt : std::optional(kRemoteSample)),
      check_(source_.path, with_layout_of(source_.view.recipe, source_.reading)),
      scores_(view_, source_.reading.resources) {
  if (source_.path.is_local()) check_.start();
}

Reply Site::answer(const Request& request) {
  const std::string_view path = request.path;
  try {
    if (request.body && path != "/api/marks") return text_reply(405, "Only marks can be changed.");
    return path.starts_with(kApi) ? answer_api(path.substr(kApi.size()), request) : page_file(path);
  } catch (const Error& error) {
    return error.kind() == ErrorKind::Usage ? text_reply(400, error.what()) : fault_reply(fault_text(error));
  } catch (const std::exception& error) {
    return text_reply(500, error.what());
  }
}

Reply Site::answer_api(std::string_view route, const Request& request) {
  if (route == "dataset") return {"application/json", overview_};
  if (route == "summaries") return summaries(request);
  if (route == "findings") return findings(request);
  if (route == "marks") return json_reply(request.body ? marks_.change(parse_json(*request.body)) : marks_.report());
  if (route == "scores") return scores(request);
  if (route == "score-values") return doubles_reply(scores_.values());
  if (route == "roles" || route == "topics") {
    return *settled_.get(std::string(route), [&] {
      const Dataset& dataset = *view_.dataset;
      return std::make_shared<const Reply>(
          json_reply(route == "roles" ? describe_evident_roles(dataset) : describe_topics(source_, dataset.info())));
    });
  }
  if (route == "envelope") return doubles_reply(envelopes_.of(feature_in(request), positions_in(request, "others")));
  if (route == "thumbnail") return thumbnail(request);
  if (route == "episode") return json_reply(episode_in(request)->describe());
  if (route == "camera") return json_reply(episode_in(request)->camera(feature_in(request)).describe());

  const auto first = [&] { return number_in(request, "first", limits::kEpisodeSteps); };
  const auto count = [&](int64_t most) { return number_in(request, "count", most); };
  if (route == "stills") {
    const bool recodes = flag_in(request, "recodes");
    return bytes_reply(
        episode_in(request)->camera(feature_in(request)).stills(first(), count(kMostStills), recodes).take());
  }
  if (route == "packets") {
    return bytes_reply(episode_in(request)->camera(feature_in(request)).packets(first(), count(kMostPackets)).take());
  }
  if (route == "numbers") {
    return bytes_reply(episode_in(request)->numbers(feature_in(request), first(), count(kMostNumberSteps)));
  }
  if (route == "texts") return json_reply(episode_in(request)->texts(feature_in(request), first(), count(kMostTexts)));
  return text_reply(404, "There is no such route.");
}

Reply Site::summaries(const Request& request) {
  if (flag_in(request, "all")) summaries_.read_all();
  if (!parameter(request, "prefer").empty()) summaries_.prefer(positions_in(request, "prefer"));
  return json_reply(summaries_.report(number_in(request, "episodes", limits::kEpisodes),
                                      number_in(request, "tasks", std::numeric_limits<int32_t>::max())));
}

Reply Site::findings(const Request& request) {
  if (flag_in(request, "all")) check_.start();
  const RunningCheck::Report report = check_.report();
  const Json findings = describe_findings(report.findings, report.spans, view_);
  const std::string digest = digest_of(dump_json(findings)).hex();
  const bool is_known = parameter(request, "known") == digest;
  return json_reply({{"findings", is_known ? Json() : findings}, {"digest", digest}, {"state", report.state}});
}

Reply Site::scores(const Request& request) {
  if (flag_in(request, "start")) scores_.start();
  return json_reply(scores_.report());
}

Reply Site::thumbnail(const Request& request) {
  const Dataset& dataset = *view_.dataset;
  const int64_t position = position_in(request);
  const size_t feature = feature_in(request);
  const int64_t percent = number_in(request, "percent", 100);
  const std::optional<Camera>& camera = dataset.schema().features[feature].camera;
  if (!camera) throw Error(ErrorKind::Usage, "feature {} is not a camera", feature);
  const auto clip = clips_.get({position, feature}, [&] {
    const ReadRequest wanted = request_for(dataset.schema(), {feature}, access_for_glance(dataset, position));
    return std::make_shared<const Clip>(dataset.read(position, wanted).columns[feature].clip);
  });
  if (clip->size() == 0) return fault_reply("the episode has no steps");
  const int64_t step = (clip->size() - 1) * percent / 100;
  const Raster picture = Painter(*clip, *camera).paint_within(step, kThumbnailSide, kThumbnailSide);
  Bundle bundle;
  bundle.add(Bundle::Kind::Data, view_of(picture.encode(Coding::Jpeg)));
  return bytes_reply(bundle.take());
}

int64_t Site::position_in(const Request& request) const {
  return number_in(request, "episode", view_.dataset->size() - 1);
}

std::vector<int64_t> Site::positions_in(const Request& request, std::string_view name) const {
  std::vector<int64_t> positions;
  for (const std::string_view item : split(parameter(request, name), ',')) {
    positions.push_back(parse_up_to(item, view_.dataset->size() - 1, name));
  }
  return positions;
}

size_t Site::feature_in(const Request& request) const {
  return number_in(request, "feature", std::ssize(view_.dataset->schema().features) - 1);
}

std::shared_ptr<const ShownEpisode> Site::episode_in(const Request& request) {
  const int64_t position = position_in(request);
  return episodes_.get(position, [&] { return std::make_shared<const ShownEpisode>(view_.dataset, position); });
}

}  // namespace robospool::viewer
