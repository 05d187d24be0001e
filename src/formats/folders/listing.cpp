#include "formats/folders/listing.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <set>

#include "arrays/walk.h"
#include "base/interrupt.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/folders/clocks.h"

namespace robospool::folders {
namespace {

using SourceKind = Source::Kind;

constexpr int kDeepestFolder = 8;
constexpr int64_t kGlancedFolders = 128;
constexpr int64_t kGlancedFiles = 20'000;
constexpr std::string_view kDigits = "0123456789";

bool is_one_of(std::string_view word, std::string_view list) { return std::ranges::count(split(list, ' '), word) > 0; }

std::string extension_of(const std::string& name) {
  const size_t dot = name.rfind('.');
  return dot == std::string::npos ? "" : lower_case(name.substr(dot + 1));
}

std::string without_digits(std::string name) {
  std::erase_if(name, [](char letter) { return kDigits.find(letter) != std::string_view::npos; });
  return name;
}

/// As "left_arm" and "cam0" do. Such folders and files are parts of one episode, however alike they are.
bool names_a_part(const std::string& name) {
  const std::vector<std::string> words = words_in(without_digits(name));
  return !words.empty() && std::ranges::all_of(words, [](const std::string& word) {
    return is_one_of(word,
                     "left right top front side head wrist arm hand gripper robot leader follower cam camera cameras "
                     "sensor imu force ft tactile joint joints rgb color depth timestamps state action");
  });
}

/// Empty for a file that holds no data, such as a README.
std::optional<SourceKind> kind_of(const std::string& name) {
  const std::string extension = extension_of(name);
  const std::string stem = lower_case(name.substr(0, name.rfind('.')));
  if (is_one_of(extension, "mp4 mov m4v")) return SourceKind::Video;
  if (is_one_of(extension, "jpg jpeg png tif tiff")) return SourceKind::Pictures;
  if (is_one_of(extension, "csv tsv")) return stem == "metadata" ? SourceKind::Unread : SourceKind::Csv;
  if (extension == "parquet") return stem == "metadata" ? SourceKind::Unread : SourceKind::Parquet;
  if (is_one_of(extension, "npz npy")) return SourceKind::Numpy;
  if (is_one_of(extension, "h5 hdf5")) return SourceKind::Hdf5;
  if (extension == "json") return SourceKind::Json;
  if (extension == "txt" && as_time_name(stem)) return SourceKind::Csv;
  if (extension == "txt" && is_one_of(stem, "task instruction language_instruction lang")) return SourceKind::Task;
  if (is_one_of(extension, "avi mkv webm svo svo2 bmp webp exr wav pkl pickle pt pth mat jsonl xlsx xls ply pcd gz")) {
    return SourceKind::Unread;
  }
  return std::nullopt;
}

/// Whether a folder with this entry is a dataset of another format, or what is left of one.
bool marks_other_dataset(const Entry& entry) {
  const std::string name = entry.path.name();
  const std::string extension = extension_of(name);
  if (entry.type == Entry::Type::Folder) {
    return is_one_of(name, "chunk-000 meta_data unfinished-recording") || extension == "zarr" ||
           (name == "meta" && ((entry.path / "info.json").is_file() || (entry.path / "episode_ends").is_folder()));
  }
  const bool is_shard = name.find("-of-") != std::string::npos || name.starts_with("train") || name.starts_with("test");
  return is_one_of(name, "dataset_info.json dataset_dict.json robospool.json zarr.json") ||
         is_one_of(extension, "mcap bag db3 arrow") || (extension == "parquet" && is_shard);
}

/// Where each number in a name starts and ends. Seconds since 1970 may have a fraction.
std::vector<std::pair<size_t, size_t>> numbers_in(const std::string& name) {
  std::vector<std::pair<size_t, size_t>> runs;
  for (size_t start = name.find_first_of(kDigits); start != std::string::npos;) {
    size_t end = name.find_first_not_of(kDigits, start);
    if (end - start == 10 && name[end] == '.' && std::isdigit(static_cast<uint8_t>(name[end + 1])) != 0) {
      end = name.find_first_not_of(kDigits, end + 1);
    }
    runs.emplace_back(start, end);
    start = name.find_first_of(kDigits, end);
  }
  return runs;
}

/// Sorts one folder's pictures into runs. Of several numbers in a name, the one that varies most counts the frames.
std::vector<Source> runs_of_pictures(const Path& folder, const std::vector<Entry>& pictures) {
  std::map<std::pair<std::string, size_t>, std::vector<const Entry*>> alike;
  for (const Entry& entry : pictures) {
    alike[{without_digits(entry.path.name()), numbers_in(entry.path.name()).size()}].push_back(&entry);
  }
  std::map<std::string, Source> runs;
  for (const auto& [skeleton, entries] : alike) {
    std::vector<std::set<std::string>> values(skeleton.second);
    for (const Entry* entry : entries) {
      const std::string name = entry->path.name();
      size_t i = 0;
      for (const auto& [start, end] : numbers_in(name)) values[i++].insert(name.substr(start, end - start));
    }
    const size_t counter = std::ranges::max_element(values, {}, &std::set<std::string>::size) - values.begin();
    for (const Entry* entry : values.empty() ? std::vector<const Entry*>() : entries) {
      const std::string name = entry->path.name();
      const auto [start, end] = numbers_in(name)[counter];
      const std::string pattern = name.substr(0, start) + "*" + name.substr(end);
      Source& run = runs.try_emplace(pattern, Source{SourceKind::Pictures, folder, pattern}).first->second;
      run.numbers.push_back(name.substr(start, end - start));
      run.bytes += entry->size;
    }
  }
  std::vector<Source> sources;
  for (auto& [pattern, run] : runs) {
    std::ranges::stable_sort(run.numbers, {}, [](const std::string& number) {
      return std::pair(parse_number(number).value_or(0), std::string_view(number));
    });
    if (run.numbers.size() == 1) run = {SourceKind::Unread, folder / replaced(pattern, "*", run.numbers[0]), pattern};
    sources.push_back(std::move(run));
  }
  return sources;
}

struct Folder {
  Path path;
  std::vector<Source> sources;
  std::vector<Folder> folders;
  /// Here or below.
  bool has_camera = false;
  bool has_table = false;
};

class Lister {
 public:
  Lister(const Path& root, const SourceOptions& options, bool is_glance)
      : root_(root), options_(options), is_glance_(is_glance) {}

  Listing list() {
    if ((root_ / kReplayBuffer).is_folder() && (root_ / "videos").is_folder()) {
      list_diffusion_policy();
    } else if ((root_ / "proprio_stats").is_folder() && (root_ / "observations").is_folder()) {
      list_agibot();
    } else {
      list_plain();
    }
    limits::check(std::ssize(listing_.episodes), limits::kEpisodes, "the number of episodes");
    std::ranges::stable_sort(listing_.episodes, arrays::counts_before, &EpisodeFiles::name);
    return std::move(listing_);
  }

 private:
  Folder scan(const Path& path, int depth = 0, bool follows_links = true) {
    check_interrupt();
    Folder folder{path};
    if (is_glance_ &&
        (++folders_seen_ > kGlancedFolders || files_seen_ > kGlancedFiles || listing_.has_other_datasets)) {
      return folder;
    }
    const std::vector<Entry> entries = path.list();
    files_seen_ += std::ssize(entries);
    if (std::ranges::any_of(entries, marks_other_dataset)) {
      listing_.has_other_datasets = true;
      listing_.left_out.push_back(path);
      return folder;
    }
    std::vector<Entry> pictures;
    for (const Entry& entry : entries) {
      if (entry.type == Entry::Type::Folder) {
        // A link such as `latest -> episode_7` would give an episode twice.
        const bool is_link = entry.path.is_link();
        if (is_link && (!follows_links || stays_within(entry.path, root_) || stays_within(root_, entry.path))) continue;
        if (depth == kDeepestFolder) {
          listing_.left_out.push_back(entry.path);
          continue;
        }
        const Folder& below = folder.folders.emplace_back(scan(entry.path, depth + 1, follows_links && !is_link));
        folder.has_camera |= below.has_camera;
        folder.has_table |= below.has_table;
      } else if (const auto kind = kind_of(entry.path.name()); kind == SourceKind::Pictures) {
        pictures.push_back(entry);
      } else if (kind) {
        folder.sources.push_back({*kind, entry.path, entry.path.name(), entry.size});
      }
    }
    std::ranges::move(runs_of_pictures(path, pictures), std::back_inserter(folder.sources));
    folder.has_camera |= std::ranges::any_of(folder.sources, &Source::is_camera);
    folder.has_table |= std::ranges::any_of(folder.sources, &Source::is_data_table);
    return folder;
  }

  void gather(const Folder& folder, const std::string& prefix, std::vector<Source>& sources) {
    for (Source source : folder.sources) {
      source.name = arrays::joined(prefix, source.name);
      if (arrays::matches_any(options_.skip, source.name) || arrays::matches_any(options_.skip, prefix)) continue;
      sources.push_back(std::move(source));
    }
    for (const Folder& below : folder.folders) gather(below, arrays::joined(prefix, below.path.name()), sources);
  }

  std::vector<Source> sources_of(const Folder& folder) {
    std::vector<Source> sources;
    gather(folder, "", sources);
    return sources;
  }

  void add_episode(const Folder& folder) {
    const std::string name = folder.path == root_ ? root_.name() : folder.path.relative_to(root_);
    listing_.episodes.push_back({name, folder.path, sources_of(folder)});
  }

  static bool is_whole(const Folder& folder) {
    const std::string name = folder.path.name();
    return folder.has_camera && folder.has_table && !names_a_part(name) &&
           !is_one_of(name, "obs observation observations data recordings");
  }

  /// Below the top, a folder with a table of its own is one episode, though each of its cameras has a table too.
  bool holds_episodes(const Folder& folder) const {
    if (folder.path != root_ && is_whole(folder) && std::ranges::any_of(folder.sources, &Source::is_data_table)) {
      return false;
    }
    return std::ranges::any_of(folder.folders,
                               [&](const Folder& below) { return is_whole(below) || holds_episodes(below); });
  }

  /// The names of the tables and cameras in the smallest folders that have both.
  void learn_names(const Folder& folder) {
    if (holds_episodes(folder)) {
      for (const Folder& below : folder.folders) learn_names(below);
    } else if (is_whole(folder)) {
      for (const Source& source : sources_of(folder)) {
        if (source.is_camera() || source.is_data_table()) usual_names_.insert(source.name);
      }
    }
  }

  /// An episode that has lost its cameras or its table is still known by the names of its other files.
  bool is_episode(const Folder& folder) {
    if (!options_.folders.empty()) {
      const std::string name = folder.path == root_ ? "." : folder.path.relative_to(root_);
      return matches_glob(options_.folders, name) && (name == ".") == (options_.folders == ".");
    }
    if (holds_episodes(folder)) return false;
    if (folder.path == root_) return folder.has_camera && folder.has_table;
    return is_whole(folder) || std::ranges::any_of(sources_of(folder), [&](const Source& source) {
             return usual_names_.contains(source.name);
           });
  }

  void find_episodes(const Folder& folder) {
    if (is_episode(folder)) {
      add_episode(folder);
      return;
    }
    for (const Source& source : folder.sources) {
      if (source.kind != SourceKind::Json) listing_.left_out.push_back(source.path);
    }
    for (const Folder& below : folder.folders) find_episodes(below);
  }

  /// Without cameras, episodes are numbered folders side by side that have tables of the same names. Folders of Parquet
  /// files are a Hub dataset's configurations.
  void learn_table_names(const Folder& folder) {
    std::map<std::string, int> counts;
    for (const Folder& below : folder.folders) {
      learn_table_names(below);
      const std::string name = below.path.name();
      if (name == without_digits(name) || names_a_part(name)) continue;
      if (std::ranges::any_of(below.folders, &Folder::has_table)) continue;
      for (const Source& source : below.sources) {
        if (!source.is_data_table() || source.kind == SourceKind::Parquet) continue;
        if (++counts[source.name] > 1) usual_names_.insert(source.name);
      }
    }
  }

  void list_plain() {
    const Folder top = scan(root_);
    top.has_camera ? learn_names(top) : learn_table_names(top);
    find_episodes(top);
    const auto is_droid = [](const EpisodeFiles& episode) {
      return std::ranges::count(episode.sources, "trajectory.h5", &Source::name) > 0 &&
             (episode.folder / "recordings/MP4").is_folder();
    };
    if (std::ranges::any_of(listing_.episodes, is_droid)) listing_.layout = Layout::Droid;
  }

  /// Episodes that have no folder of videos are added once the buffer has been read.
  void list_diffusion_policy() {
    listing_.layout = Layout::DiffusionPolicy;
    for (const Folder& folder : scan(root_ / "videos").folders) {
      const std::optional<int64_t> number = parse_integer(folder.path.name());
      if (!number) {
        listing_.left_out.push_back(folder.path);
        continue;
      }
      add_episode(folder);
      listing_.episodes.back().number = *number;
    }
  }

  /// An episode has a folder TASK/EPISODE in each of two trees.
  void list_agibot() {
    listing_.layout = Layout::AgiBot;
    std::map<std::string, EpisodeFiles> episodes;
    for (const Path& tree : {root_ / "proprio_stats", root_ / "observations"}) {
      for (const Folder& task : scan(tree).folders) {
        for (const Folder& folder : task.folders) {
          const std::string name = folder.path.relative_to(tree);
          if (!options_.folders.empty() && !matches_glob(options_.folders, name)) continue;
          gather(folder, "", episodes.try_emplace(name, EpisodeFiles{name, folder.path}).first->second.sources);
        }
      }
    }
    for (auto& [name, episode] : episodes) listing_.episodes.push_back(std::move(episode));
    if ((root_ / "parameters").is_folder()) listing_.left_out.push_back(root_ / "parameters");
  }

  const Path& root_;
  const SourceOptions& options_;
  const bool is_glance_;
  int64_t folders_seen_ = 0;
  int64_t files_seen_ = 0;
  std::set<std::string> usual_names_;
  Listing listing_;
};

}  // namespace

std::string Source::stem() const {
  std::string stem = name.substr(0, name.rfind('.'));
  const size_t star = stem.find('*');
  if (kind != Kind::Pictures || star == std::string::npos) return stem;
  constexpr std::string_view kMarks = "/_-. ";
  std::string before = stem.substr(0, star);
  std::string after = stem.substr(star + 1);
  after.erase(0, after.find_first_not_of(kMarks));
  if (after.empty()) before.erase(before.find_last_not_of(kMarks) + 1);
  return before + after;
}

bool Source::is_data_table() const { return is_table() && !as_time_name(split(stem(), '/').back()); }

Listing list_episodes(const Path& root, const SourceOptions& options, bool is_glance) {
  return Lister(root, options, is_glance).list();
}

const Source* numbered_table(const EpisodeFiles& episode) {
  std::map<std::string, const Source*> seen;
  for (const Source& source : episode.sources) {
    if (!source.is_data_table()) continue;
    const std::string stem = source.stem();
    if (std::ranges::any_of(split(stem, '/'), [](std::string_view part) {
          return part != without_digits(std::string(part)) && names_a_part(std::string(part));
        })) {
      continue;
    }
    const auto [other, is_new] = seen.emplace(without_digits(source.name), &source);
    if (!is_new) return other->second;
  }
  return nullptr;
}

std::vector<Path> videos_near(const Path& folder) {
  std::vector<Path> videos;
  const auto add = [&](const std::vector<Entry>& entries) {
    for (const Entry& entry : entries) {
      if (kind_of(entry.path.name()) == SourceKind::Video) videos.push_back(entry.path);
    }
  };
  add(folder.list());
  for (const char* name : {"video", "videos", "recordings"}) add((folder / name).list(1));
  return videos;
}

}  // namespace robospool::folders
