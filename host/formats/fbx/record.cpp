#include "formats/fbx/record.hpp"

#include <algorithm>
#include <cmath>

#include "files/bytes.hpp"
#include "files/input_file.hpp"
#include "files/text.hpp"

namespace pliant::io::fbx {

Records Record::children() const {
  if (file == nullptr) return {};
  return file->is_binary() ? binary::split(*file, body, false) : ascii::split(*file, body);
}

Value Record::value(std::size_t index) const {
  if (file == nullptr) return {};
  // Texts are searched and copied, so a long one counts.
  file->spend(head.size() / 64);
  return file->is_binary() ? binary::value(*this, index) : ascii::value(*this, index);
}

std::vector<double> Record::numbers() const {
  if (file == nullptr || head.empty()) return {};
  return file->is_binary() ? binary::numbers(*this) : ascii::numbers(*this);
}

std::vector<double> Record::finite_numbers(std::size_t stride) const {
  std::vector<double> all = numbers();
  if (all.size() % stride != 0) {
    file->error("the array {} has {}, which is no multiple of {}", excerpt(name),
                counted(all.size(), "number"), stride);
  }
  const auto bad = std::ranges::find_if(all, [](double x) { return !std::isfinite(x); });
  if (bad != all.end()) {
    file->error("entry {} of the array {} is not a finite number", bad - all.begin(), excerpt(name));
  }
  return all;
}

Record Records::find(std::string_view name) const {
  const auto found = std::ranges::find(*this, name, &Record::name);
  return found == end() ? Record{} : *found;
}

File::File(const std::filesystem::path& path) : name_(path.string()) {
  if (InputFile(path).size() > kMostFileBytes) error("the file is past the limit of 4 GiB for FBX");
  bytes_ = read_file(path);
  constexpr std::size_t kHeader = 27;
  binary_ = bytes_.starts_with("Kaydara FBX Binary");
  if (binary_) {
    if (bytes_.size() < kHeader) error("the file is cut short, within its header");
    if (bytes_[22] != 0) {
      error("its numbers are big-endian, which Pliant does not read; save it again as FBX 7");
    }
    version_ = load<std::uint32_t>(&bytes_[23]);
    require_version();
    records_ = binary::split(*this, bytes().substr(kHeader), true);
  } else {
    bytes_ = decode_text(std::move(bytes_), name_);
    if (bytes_.find("FBXHeaderExtension") == std::string::npos) {
      error("this is not an FBX file: it has neither the binary header nor an FBXHeaderExtension");
    }
    records_ = ascii::split(*this, bytes_);
    version_ = records_.find("FBXHeaderExtension").children().find("FBXVersion").value().integer.value_or(0);
    require_version();
  }
  for (const std::string_view needed : {"Objects", "Connections"}) {
    if (!records_.find(needed)) error("the file has no {}; it may be cut short", needed);
  }
}

void File::require_version() const {
  if (version_ >= 7000 && version_ < 8000) return;
  error("its FBX version is {}, and Pliant reads 7000 to 7999; export it as FBX 2011 or later", version_);
}

void File::spend(std::size_t numbers) const {
  const std::size_t limit = kNumbersAllowed + kNumbersPerByte * bytes_.size();
  if (numbers > limit - spent_) {
    error("it unpacks to more than {} numbers, the limit for an FBX file of {}", limit,
          counted(bytes_.size(), "byte"));
  }
  spent_ += numbers;
}

void File::add(Records& records, const Record& record) const {
  if (records.size() == kMostRecords) error("a list of records is past the limit of {}", kMostRecords);
  spend(1);
  records.push_back(record);
}

}  // namespace pliant::io::fbx
