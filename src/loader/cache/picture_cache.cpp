#include "loader/cache/picture_cache.h"

#include <algorithm>
#include <array>
#include <bit>
#include <fstream>
#include <sstream>

#include <dlfcn.h>
#include <sys/stat.h>

#include "base/remote/disk_pieces.h"
#include "base/version.h"
#include "loader/cache/memory_pressure.h"
#include "media/pixels.h"
#include "media/recode.h"
#include "media/video.h"

namespace robospool {
namespace {

constexpr int64_t kTypicalPicture = 32 << 10;
/// Enough for four million pictures, with four to a bucket. Those beyond are read and hashed at every use.
constexpr int64_t kDigestsMemory = 256 << 20;
constexpr int64_t kDigestsBucket = 256;

template <typename... Numbers>
Digest digest_of_numbers(const Digest& before, Numbers... numbers) {
  const std::array all{before.high, before.low, static_cast<uint64_t>(numbers)...};
  return digest_of({reinterpret_cast<const char*>(all.data()), sizeof all});
}

Digest with_shape(const Digest& before, const PictureShape& shape) {
  return digest_of_numbers(before, shape.height, shape.width, shape.channels, shape.dtype);
}

/// The bindings stop compiling when a transform gains a member.
struct TransformDigest {
  Digest before;

  Digest operator()(const Crop& crop) const {
    const auto& [top, left, size] = crop;
    return digest_of_numbers(before, 0, top, left, size.height, size.width);
  }
  Digest operator()(const Orientation& orientation) const {
    const auto& [transposes, flips_vertically, flips_horizontally] = orientation;
    return digest_of_numbers(before, 1, transposes, flips_vertically, flips_horizontally);
  }
  Digest operator()(const Resize& resize) const {
    const auto& [size, pads, nearest] = resize;
    return digest_of_numbers(before, 2, size.height, size.width, pads, nearest);
  }
  Digest operator()(const SwapChannels& /*swap*/) const { return digest_of_numbers(before, 3); }
};

/// All that is done to the stored picture.
Digest digest_of_treatment(const PictureCache::Picture& picture) {
  const Field& field = picture.field;
  const Clip& clip = picture.clip;
  Digest digest = with_shape(with_shape({}, clip.stored_shape()), field.picture);
  for (const Transform& transform : clip.transforms()) digest = std::visit(TransformDigest{digest}, transform);
  if (clip.depth_scale()) {
    const auto& [min, max, shift, logarithmic] = *clip.depth_scale();
    const auto bits = [](double number) { return std::bit_cast<uint64_t>(number); };
    digest = digest_of_numbers(digest, bits(min), bits(max), bits(shift), logarithmic);
  }
  return digest_of_numbers(digest, clip.swaps_channels(), field.treatment.resize.has_value(), field.treatment.pad,
                           field.is_exact, picture.is_planar);
}

/// Two builds of one version may decode or scale differently, so the engine's own file counts too.
const Digest& digest_of_decoders() {
  static const Digest digest = [] {
    std::ostringstream engine;
    if (Dl_info found{}; dladdr(&kTypicalPicture, &found) != 0) engine << std::ifstream(found.dli_fname).rdbuf();
    return Hasher().add(version()).add(codec_versions()).add(engine.view()).digest();
  }();
  return digest;
}

/// A dataset that is written or copied anew gets other groups, so that its old pictures count as unused.
Digest digest_of_source(const DatasetInfo& info) {
  Hasher hasher;
  hasher.add(digest_of_decoders().hex()).add(info.root.str());
  if (!info.root.is_local()) return hasher.add(info.bytes.value_or(0)).digest();
  struct stat status{};
  stat(info.root.key().c_str(), &status);
  return hasher.add(status.st_ctim.tv_sec).add(status.st_ctim.tv_nsec).digest();
}

Digest place_of(const PictureCache::Picture& picture, int64_t stored_frame) {
  return digest_of_numbers({}, picture.source, picture.episode, picture.feature, stored_frame);
}

std::span<uint8_t> bytes_of_digest(Digest& digest) { return {reinterpret_cast<uint8_t*>(&digest), sizeof digest}; }

/// The clip, with bytes that have been read already as its every frame.
Clip with_still(const Clip& clip, const Bytes& still) {
  Clip copy = Clip::of_stills(clip.coding(), clip.stored_shape(), clip.size(), [still](int64_t) { return still; });
  for (const Transform& transform : clip.transforms()) copy = copy.transformed(transform);
  if (clip.swaps_channels()) copy = copy.transformed(SwapChannels());
  return copy.found_at(clip.place());
}

}  // namespace

std::shared_ptr<DiskCache> open_disk_cache(const CacheOptions& options) {
  if (options.folder.empty()) {
    if (!options.folder_limit) return nullptr;
    throw Error(ErrorKind::Usage, "cache_limit is only for a cache in a folder")
        .advise(R"(Give a size in memory as cache="20GB".)");
  }
  auto disk = std::make_shared<DiskCache>(options.folder, options.folder_limit);
  remote::keep_pieces_in(disk);
  return disk;
}

PictureCache::PictureCache(const BatchLayout& layout, Storage storage)
    : disk_(std::move(storage.disk)), yields_memory_(!storage.options.memory) {
  const CacheOptions& options = storage.options;
  if (!options.is_on || layout.cameras().empty()) return;
  if (!disk_) {
    memory_.emplace(options.shared_memory, options.memory.value_or(storage.default_memory), kTypicalPicture);
    if (memory_->limit() == 0) return;
  }
  digests_.emplace(-1, kDigestsMemory, kDigestsBucket);
  for (const Source& source : layout.sources()) {
    const DatasetInfo& info = source.dataset->info();
    sources_.push_back(disk_ ? digest_of_source(info) : Digest());
    if (!info.root.is_local()) remote_bytes_ += info.bytes.value_or(0);
  }
}

DiskCache::Key PictureCache::key_of(const Picture& picture, const Digest& content) const {
  const Digest treatment = digest_of_treatment(picture);
  return {digest_of_numbers(sources_[picture.source], treatment.high, treatment.low),
          digest_of_numbers(content, treatment.high, treatment.low)};
}

bool PictureCache::read(const DiskCache::Key& key, std::span<uint8_t> pixels, bool is_final) {
  const bool is_found = disk_ ? disk_->read(key, pixels) : memory_->read(key.value, pixels, is_final);
  if (is_found) hits_.fetch_add(1, std::memory_order_relaxed);
  return is_found;
}

bool PictureCache::write(const DiskCache::Key& key, std::span<const uint8_t> pixels) {
  misses_.fetch_add(1, std::memory_order_relaxed);
  if (disk_) return disk_->write(key, pixels, remote_bytes_);
  return !(yields_memory_ && is_memory_short()) && memory_->write(key.value, pixels);
}

void PictureCache::fill(const Picture& picture, uint8_t* pixels, const Decode& decode) {
  const Clip& clip = picture.clip;
  if (sources_.empty() || clip.coding() == Coding::Raw) return decode(clip);
  const std::span<uint8_t> bytes(pixels, picture.field.picture.byte_size());
  if (!clip.video()) return fill_still(picture, bytes, decode);
  const Digest content = within_frame(clip, picture.frame, [&] {
    const std::optional<Digest> video = clip.video()->fingerprint();
    return video ? digest_of_numbers(*video, clip.source_frame(picture.frame)) : digest_of_bare_frame(picture);
  });
  const DiskCache::Key key = key_of(picture, content);
  if (read(key, bytes, picture.is_final)) return;
  decode(clip);
  write(key, bytes);
}

/// A bare video has no B-frames, so a frame follows from the packets since its key frame. Their digests form a chain,
/// which is taken up at the last link that is known.
Digest PictureCache::digest_of_bare_frame(const Picture& picture) {
  const Video& video = *picture.clip.video();
  const int64_t last = video.packet_of(picture.clip.source_frame(picture.frame));
  Digest digest = digest_of_numbers({}, video.coding());
  int64_t next = last + 1;
  while (next > 0 && !digests_->read(place_of(picture, next - 1), bytes_of_digest(digest))) {
    if (video.packets()[--next].is_key) break;
  }
  for (; next <= last; ++next) {
    const Digest packet = digest_of(view_of(video.read_packet(next)));
    digest = digest_of_numbers(digest, packet.high, packet.low);
  }
  digests_->write(place_of(picture, last), bytes_of_digest(digest));
  return digest;
}

void PictureCache::fill_still(const Picture& picture, std::span<uint8_t> pixels, const Decode& decode) {
  const Clip& clip = picture.clip;
  const Digest place = place_of(picture, clip.source_frame(picture.frame));
  Digest content;
  if (digests_->read(place, bytes_of_digest(content)) && read(key_of(picture, content), pixels, picture.is_final))
    return;

  const Bytes still = within_frame(clip, picture.frame, [&] { return clip.still(picture.frame); });
  content = digest_of(view_of(still));
  if (const auto key = key_of(picture, content); !read(key, pixels, picture.is_final)) {
    decode(with_still(clip, still));
    if (!write(key, pixels)) return;
  }
  digests_->write(place, bytes_of_digest(content));
}

PictureCache::Counts PictureCache::counts() const {
  if (disk_) return {hits_, misses_, disk_->size(), disk_->limit()};
  return memory_ ? Counts{hits_, misses_, memory_->size(), memory_->limit()} : Counts();
}

}  // namespace robospool
