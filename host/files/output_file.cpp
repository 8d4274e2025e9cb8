#include "files/output_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <set>
#include <system_error>
#include <utility>

#include "core/fail.hpp"
#include "files/confinement.hpp"
#include "files/file_log.hpp"
#include "files/folder_claim.hpp"
#include "files/folder_index.hpp"
#include "files/input_file.hpp"
#include "files/sequence.hpp"

namespace pliant::io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kWorthExpecting = std::size_t{4} << 20U;

struct Pending {
  std::mutex mutex;
  std::set<fs::path> paths;
};

Pending& pending() {
  static Pending instance;
  return instance;
}

[[noreturn]] void fail_to_write(const std::string& name, int error, bool blame_path) {
  const std::string cause =
      error == ENOENT ? "its folder does not exist" : std::generic_category().message(error);
  if (blame_path && error != ENOSPC && error != EDQUOT) fail("{}: cannot be written: {}", name, cause);
  fail<OutputError>("{}: cannot be written: {}", name, cause);
}

}  // namespace

OutputFile::OutputFile(const fs::path& given) : name_(unescaped(given).string()), destination_(name_) {
  const fs::path path = confined(name_);
  if (!path.has_filename()) fail("{}: cannot be written: the path needs a file name", name_);
  struct stat earlier{};
  const bool exists = ::stat(path.c_str(), &earlier) == 0;
  if (!exists && errno != ENOENT) fail_to_write(name_, errno, true);
  if (exists) {
    if (!S_ISREG(earlier.st_mode)) {
      fail("{}: cannot be written: it is {}", name_,
           S_ISDIR(earlier.st_mode) ? "a folder" : "not a regular file");
    }
    if (::access(path.c_str(), W_OK) != 0) fail_to_write(name_, errno, true);
    refuse_if_guarded(path);
    // Replace what a link points to, not the link.
    std::error_code error;
    if (fs::path real = fs::canonical(path, error); !error) destination_ = std::move(real);
  }

  claim_ = FolderClaim::on(destination_.parent_path());
  const std::scoped_lock lock(pending().mutex);
  while (descriptor_ < 0) {
    temporary_ = destination_.parent_path() / claim_->temporary_name();
    descriptor_ = ::open(temporary_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ < 0 && errno != EEXIST) fail_to_write(name_, errno, true);
  }
  // In a program that was started with a standard stream closed, its messages would land in the file.
  if (descriptor_ <= STDERR_FILENO) {
    const int moved = ::fcntl(descriptor_, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (moved >= 0) ::close(std::exchange(descriptor_, moved));
  }
  if (exists) ::fchmod(descriptor_, earlier.st_mode & 0777U);
  pending().paths.insert(temporary_);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  const std::scoped_lock lock(pending().mutex);
  if (pending().paths.erase(temporary_) > 0) ::unlink(temporary_.c_str());
}

void OutputFile::expect(std::size_t bytes) {
  // A failure is left for the writes to meet and report.
  if (bytes >= kWorthExpecting) {
    ::fallocate(descriptor_, FALLOC_FL_KEEP_SIZE, static_cast<off_t>(size_), static_cast<off_t>(bytes));
  }
}

void OutputFile::expect_exactly(std::size_t bytes) {
  if (bytes >= kWorthExpecting) {
    ::fallocate(descriptor_, 0, static_cast<off_t>(size_), static_cast<off_t>(bytes));
  }
}

void OutputFile::prepare(std::size_t from, std::size_t bytes) const {
  // A file that is on no local disk would be fetched.
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0 || major(status.st_dev) == 0) return;
  void* const pages = ::mmap(nullptr, bytes, PROT_READ, MAP_SHARED, descriptor_, static_cast<off_t>(from));
  if (pages == MAP_FAILED) return;
  ::madvise(pages, bytes, MADV_HUGEPAGE);
  ::madvise(pages, bytes, MADV_POPULATE_READ);
  ::munmap(pages, bytes);
}

void OutputFile::write(std::string_view bytes) {
  size_ += bytes.size();
  while (!bytes.empty()) {
    const ssize_t done = ::write(descriptor_, bytes.data(), bytes.size());
    if (done < 0 && errno != EINTR) fail_to_write(name_, errno, false);
    if (done > 0) bytes.remove_prefix(static_cast<std::size_t>(done));
  }
}

void OutputFile::append(const OutputFile& other, std::size_t from) {
  constexpr std::size_t kBlock = std::size_t{1} << 20U;
  const FileLogScope unlogged(nullptr);
  const InputFile input(other.temporary_);
  for (std::size_t at = from; at < input.size(); at += kBlock) {
    write(input.read(at, std::min(kBlock, input.size() - at)));
  }
}

void OutputFile::rewind(std::size_t to) {
  if (::lseek(descriptor_, static_cast<off_t>(to), SEEK_SET) < 0) fail_to_write(name_, errno, false);
  size_ = to;
}

void OutputFile::close() {
  if (descriptor_ >= 0 && ::close(std::exchange(descriptor_, -1)) != 0) fail_to_write(name_, errno, false);
}

void OutputFile::commit() {
  close();
  // An input may have been met since the file was opened.
  refuse_if_guarded(name_);
  const std::scoped_lock lock(pending().mutex);
  publish();
}

void OutputFile::commit_together(std::deque<OutputFile>& files, const std::string& pattern,
                                 const std::function<void()>& make_room) {
  if (files.size() == 1 && !make_room) return files[0].commit();
  for (OutputFile& file : files) {
    file.close();
    refuse_if_guarded(file.name_);
  }
  const FolderLocks folder(fs::path(pattern).parent_path());
  folder.take_turn(fs::path(pattern).filename().string());
  const std::scoped_lock lock(pending().mutex);
  if (make_room) make_room();
  for (OutputFile& file : files) file.publish();
}

void OutputFile::publish() {
  if (::rename(temporary_.c_str(), destination_.c_str()) != 0) fail_to_write(name_, errno, false);
  pending().paths.erase(temporary_);
  claim_.reset();
  note_change(name_, true);
  if (FileLog* const log = FileLogScope::current()) log->written.emplace_back(name_);
}

void write_file(const fs::path& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

void abandon_outputs() {
  pending().mutex.lock();
  for (const fs::path& path : pending().paths) ::unlink(path.c_str());
}

}  // namespace pliant::io
