#include "files/input_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "core/fail.hpp"
#include "files/confinement.hpp"
#include "files/file_log.hpp"
#include "files/text.hpp"

namespace pliant::io {
namespace {

[[noreturn]] void fail_to_read(const std::string& name, int error) {
  fail("{}: cannot be read: {}", name, std::generic_category().message(error));
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path)
    : name_(path.string()), descriptor_(::open(confined(path).c_str(), O_RDONLY | O_CLOEXEC)) {
  const int error = errno;
  log_read(path);
  if (descriptor_ < 0) fail_to_read(name_, error);
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode))) {
    ::close(descriptor_);
    fail("{}: cannot be read: it is {}", name_, S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
  }
  regular_ = S_ISREG(status.st_mode);
  size_ = static_cast<std::size_t>(status.st_size);
}

InputFile::~InputFile() { ::close(descriptor_); }

std::string InputFile::read(std::size_t offset, std::size_t count) const {
  if (offset > size_ || count > size_ - offset) {
    fail("{}: the file is cut short: it has {}, and {} are needed from byte {}", name_,
         counted(size_, "byte"), count, offset);
  }
  std::string bytes(count, '\0');
  read(offset, bytes);
  return bytes;
}

void InputFile::read(std::size_t offset, std::span<char> bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t got =
        ::pread(descriptor_, bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done));
    if (got == 0) fail("{}: the file was cut short while it was being read", name_);
    if (got < 0 && errno != EINTR) fail_to_read(name_, errno);
    if (got > 0) done += static_cast<std::size_t>(got);
  }
}

std::string read_file(const std::filesystem::path& path, const SizeLimit& limit) {
  const InputFile file(path);
  const auto check = [&](std::size_t bytes) {
    if (bytes <= limit.bytes) return;
    const bool large = limit.bytes >= std::size_t{1} << 30U;
    fail("{}: the file is past the limit of {} {} for {}", file.name(), limit.bytes >> (large ? 30U : 20U),
         large ? "GiB" : "MiB", limit.kind);
  };
  check(file.size());
  if (file.regular_) return file.read(0, file.size());
  std::string bytes;
  std::array<char, 1U << 16U> block{};
  for (ssize_t got = 0; (got = ::read(file.descriptor_, block.data(), block.size())) != 0;) {
    if (got < 0 && errno != EINTR) fail_to_read(file.name(), errno);
    if (got < 0) continue;
    check(bytes.size() + static_cast<std::size_t>(got));
    bytes.append(block.data(), static_cast<std::size_t>(got));
  }
  return bytes;
}

std::string extension_of(const std::filesystem::path& path) { return lower_case(path.extension().string()); }

}  // namespace pliant::io
