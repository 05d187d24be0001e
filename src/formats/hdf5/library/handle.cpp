#include "formats/hdf5/library/handle.h"

#include <algorithm>
#include <cstring>
#include <exception>
#include <limits>
#include <string>

#if H5_VERSION_GE(1, 13, 0)
#include <H5FDdevelop.h>
#endif

#include "base/error.h"

namespace robospool::hdf5 {
namespace {

/// What the driver's next open() takes, whatever name it is given. A Session guards all three.
const File* file_to_open = nullptr;
/// What a File threw, which could not pass through the library.
std::exception_ptr failure;
DeferredRead* deferred_read = nullptr;

struct OpenFile : H5FD_t {
  explicit OpenFile(File source) : H5FD_t{}, file(std::move(source)) {}

  File file;
  haddr_t end_of_addresses = 0;
};

herr_t read(H5FD_t* handle, H5FD_mem_t /*type*/, hid_t /*transfer*/, haddr_t address, size_t size, void* out) {
  const File& file = static_cast<OpenFile*>(handle)->file;
  // The library reads ahead past the end, and expects zeros there.
  const size_t present = address < file.size() ? std::min<size_t>(size, file.size() - address) : 0;
  if (present == size && deferred_read != nullptr && deferred_read->take(address, size, out)) return 0;
  std::memset(static_cast<char*>(out) + present, 0, size - present);
  try {
    if (present > 0) file.read_into(address, present, out);
    return 0;
  } catch (...) {
    failure = std::current_exception();
    return -1;
  }
}

hid_t register_driver() {
  H5FD_class_t driver{};
#if H5_VERSION_GE(1, 13, 2)
  driver.version = H5FD_CLASS_VERSION;
  driver.value = H5_VFD_RESERVED;
#endif
  driver.name = "robospool";
  driver.maxaddr = std::numeric_limits<int64_t>::max();
  driver.fc_degree = H5F_CLOSE_WEAK;
  driver.open = [](const char*, unsigned, hid_t, haddr_t) -> H5FD_t* {
    return file_to_open != nullptr ? new OpenFile(*std::exchange(file_to_open, nullptr)) : nullptr;
  };
  driver.close = [](H5FD_t* file) {
    delete static_cast<OpenFile*>(file);
    return 0;
  };
  driver.query = [](const H5FD_t*, unsigned long* flags) {
    *flags = H5FD_FEAT_DATA_SIEVE;
    return 0;
  };
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) { return static_cast<const OpenFile*>(file)->end_of_addresses; };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) {
    static_cast<OpenFile*>(file)->end_of_addresses = end;
    return 0;
  };
  driver.get_eof = [](const H5FD_t* file, H5FD_mem_t) -> haddr_t {
    return static_cast<const OpenFile*>(file)->file.size();
  };
  driver.read = read;
  driver.write = [](H5FD_t*, H5FD_mem_t, hid_t, haddr_t, size_t, const void*) { return -1; };
  return checked(H5FDregister(&driver));
}

}  // namespace

DeferredRead::DeferredRead(const Bytes& buffer) : buffer_(buffer) { deferred_read = this; }

DeferredRead::~DeferredRead() { deferred_read = nullptr; }

bool DeferredRead::take(int64_t offset, int64_t size, const void* out) {
  if (out != buffer_->data() || size != buffer_->size()) return false;
  offset_ = offset;
  return true;
}

void throw_if_unreadable() {
  if (failure) std::rethrow_exception(std::exchange(failure, nullptr));
}

void throw_last_error() {
  throw_if_unreadable();
  std::string cause;
  const auto keep_innermost = [](unsigned position, const H5E_error2_t* error, void* text) {
    if (position == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
  if (cause.starts_with("truncated file"))
    throw Error(ErrorKind::Corrupt, "the file is cut short (libhdf5: {})", cause);
  if (cause.starts_with("file signature not found")) {
    throw Error(ErrorKind::Corrupt, "it does not start as an HDF5 file does");
  }
  // This is what zeros look like where a group should be.
  if (cause.starts_with("bad object header version")) {
    throw Error(ErrorKind::Corrupt, "it is damaged, or its recorder stopped before closing it (libhdf5: {})", cause);
  }
  Error error(ErrorKind::Corrupt, "libhdf5 cannot read it: {}", cause);
  if (cause.find("version") == std::string::npos) throw error;
  throw error.advise(
      fmt::format("It may need a newer libhdf5 than {}.{}. With h5py, save it without libver=\"latest\".",
                  H5_VERS_MAJOR, H5_VERS_MINOR));
}

Id open_through(const File& file) {
  const Session session;
  static const hid_t driver = register_driver();
  const Id access(H5Pcreate(H5P_FILE_ACCESS));
  checked(H5Pset_driver(access, driver, nullptr));
  file_to_open = &file;
  const hid_t opened = H5Fopen(file.path().name().c_str(), H5F_ACC_RDONLY, access);
  file_to_open = nullptr;
  return Id(opened);
}

}  // namespace robospool::hdf5
