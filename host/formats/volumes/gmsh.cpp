// Gmsh's .msh, in versions 2 and 4.1, as text or binary.

#include <algorithm>
#include <array>

#include "files/bytes.hpp"
#include "formats/formats.hpp"
#include "formats/volumes/words.hpp"

namespace pliant::io {
namespace {

/// The fields of a binary file, as `Words` gives those of a text. Its sections still start with words.
class BinaryFields {
 public:
  BinaryFields(std::string_view bytes, std::string name)
      : all_(bytes), rest_(bytes), name_(std::move(name)) {}

  /// With the line break after it.
  std::string_view next() {
    const std::string_view word = take_word(rest_);
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
    return word;
  }
  void skip_to(std::string_view word) { rest_.remove_prefix(std::min(rest_.find(word), rest_.size())); }
  /// Reads the 1 that tells the order of the bytes.
  void begin(std::size_t size_bytes) {
    size_bytes_ = size_bytes;
    if (take<std::int32_t>("header") != 1) order_ = std::endian::big;
  }

  std::int64_t integer(std::string_view what) { return take<std::int32_t>(what); }
  std::int64_t size(std::string_view what) {
    return size_bytes_ == 4 ? take<std::uint32_t>(what) : take<std::int64_t>(what);
  }
  double real(std::string_view what) {
    const auto value = take<double>(what);
    if (!std::isfinite(value)) error(fmt::format("a {} is NaN or infinite", what));
    return value;
  }
  [[nodiscard]] std::size_t room() const { return rest_.size() / 4; }

  [[noreturn]] void error(std::string_view message) const {
    fail("{}: at byte {}: {}", name_, all_.size() - rest_.size(), message);
  }

 private:
  template <class T>
  T take(std::string_view what) {
    if (rest_.size() < sizeof(T)) error(fmt::format("the file is cut short: it ends before a {}", what));
    return load<T>(std::exchange(rest_, rest_.substr(sizeof(T))).data(), order_);
  }

  std::string_view all_;
  std::string_view rest_;
  std::string name_;
  std::size_t size_bytes_ = 8;
  std::endian order_ = std::endian::little;
};

struct TextFields : Words {
  using Words::Words;
  std::int64_t size(std::string_view what) { return integer(what); }
};

struct ElementKind {
  std::size_t nodes = 0;
  /// T for a tetrahedron, whose corners come first; V for another volume; else what bounds one.
  char shape = ' ';
};
/// By Gmsh's numbers, from 1.
constexpr std::array<ElementKind, 31> kKinds{
    {{2},       {3},       {4},       {4, 'T'},  {8, 'V'},  {6, 'V'},  {5, 'V'}, {3},
     {6},       {9},       {10, 'T'}, {27, 'V'}, {18, 'V'}, {14, 'V'}, {1},      {8},
     {20, 'V'}, {15, 'V'}, {13, 'V'}, {9},       {10},      {12},      {15},     {15},
     {21},      {4},       {5},       {6},       {20, 'T'}, {35, 'T'}, {56, 'T'}}};

template <class Fields>
class GmshReader {
  static constexpr bool kBinary = std::is_same_v<Fields, BinaryFields>;
  static constexpr std::size_t kAnyCount = ~std::size_t{0};

 public:
  GmshReader(std::string_view bytes, const Path& path) : in_(bytes, path.string()), volume_{path.string()} {}

  TetMesh read() && {
    for (std::string_view section; !(section = in_.next()).empty();) {
      if (!section.starts_with('$') || section.starts_with("$End")) {
        in_.error(fmt::format("{} is where a section such as $MeshFormat should start", excerpt(section)));
      }
      const std::string end = "$End" + std::string(section.substr(1));
      if (!read_section(section)) {
        skip_section(end);
      } else if (in_.next() != end) {
        in_.error(fmt::format("{} should come here; a count is wrong, or the file is cut short", end));
      }
    }
    return std::move(volume_);
  }

 private:
  bool read_section(std::string_view section) {
    if (section == "$MeshFormat") {
      read_format();
      return true;
    }
    if (section == "$NOD" || section == "$ParametricNodes") {
      in_.error(fmt::format("{} cannot be read; save it as version 4.1", section));
    }
    if (section != "$Nodes" && section != "$Elements") return false;
    if (version_ == 0) in_.error("$MeshFormat has to come first");
    if (section == "$Elements") {
      version_ == 2 ? read_elements() : read_element_blocks();
      return true;
    }
    version_ == 2 ? read_nodes(counted_in_text("nodes", kMaxVertices)) : read_node_blocks();
    std::ranges::sort(tags_);
    const auto twice = std::ranges::adjacent_find(tags_, {}, &Tag::first);
    if (twice != tags_.end()) in_.error(fmt::format("two nodes have the number {}", twice->first));
    return true;
  }

  void skip_section(const std::string& end) {
    if constexpr (kBinary) in_.skip_to(end);
    for (std::string_view word; (word = in_.next()) != end;) {
      if (word.empty()) in_.error(fmt::format("the file is cut short: it has no {}", excerpt(end)));
    }
  }

  void read_format() {
    const std::string_view version = in_.next();
    version_ = version == "4.1" ? 4 : version.starts_with('2') ? 2 : 0;
    if (version_ == 0) {
      in_.error(fmt::format("it is of version {}; save it as version 2.2 or 4.1", excerpt(version)));
    }
    const bool binary = in_.next() != "0";
    const std::string_view size = in_.next();
    if (binary != kBinary || (binary && size != "8" && (size != "4" || version_ == 2))) {
      in_.error("its $MeshFormat is damaged");
    }
    if constexpr (kBinary) in_.begin(size == "4" ? 4 : 8);
  }

  std::size_t counted_in_text(std::string_view items, std::size_t most) {
    const std::optional<std::int64_t> count = parse_integer(in_.next());
    if (!count) in_.error(fmt::format("the number of {} is missing", items));
    return checked_count(in_, *count, items, most);
  }
  std::size_t count(std::string_view items, std::size_t most) {
    return checked_count(in_, in_.size("count"), items, most);
  }
  std::int64_t tag() { return version_ == 2 ? in_.integer("node number") : in_.size("node number"); }

  void add_tag() {
    if (tags_.size() == kMaxVertices) {
      in_.error(fmt::format("the nodes are past the limit of {}", kMaxVertices));
    }
    tags_.emplace_back(tag(), static_cast<Index>(tags_.size()));
  }
  void add_point() {
    volume_.points.push_back({in_.real("coordinate"), in_.real("coordinate"), in_.real("coordinate")});
  }

  void read_nodes(std::size_t nodes) {
    for (; nodes > 0; --nodes) {
      add_tag();
      add_point();
    }
  }

  /// After the number of blocks come that of their items, and the range of their tags.
  std::size_t block_count(std::string_view items, std::size_t most) {
    const std::size_t blocks = count("blocks", kAnyCount);
    count(items, most);
    tag();
    tag();
    return blocks;
  }

  void read_node_blocks() {
    for (std::size_t blocks = block_count("nodes", kMaxVertices); blocks > 0; --blocks) {
      const std::int64_t dimension = in_.integer("dimension");
      in_.integer("entity");
      const std::int64_t parameters = in_.integer("flag") != 0 ? dimension : 0;
      const std::size_t nodes = count("nodes", kMaxVertices);
      for (std::size_t n = 0; n < nodes; ++n) add_tag();
      for (std::size_t n = 0; n < nodes; ++n) {
        add_point();
        for (std::int64_t k = 0; k < parameters; ++k) in_.real("parameter");
      }
    }
  }

  ElementKind kind() {
    const std::int64_t type = in_.integer("type of element");
    if (type < 1 || type > std::ssize(kKinds)) {
      in_.error(fmt::format("elements of type {} cannot be read", type));
    }
    if (kKinds[type - 1].shape == 'V') {
      in_.error("it has hexahedra, prisms or pyramids, and only tetrahedra can be solved");
    }
    return kKinds[type - 1];
  }

  void read_nodes_of(const ElementKind& element) {
    Tetrahedron corners{};
    for (std::size_t k = 0; k < element.nodes; ++k) {
      const std::int64_t node = tag();
      if (element.shape != 'T' || k >= corners.size()) continue;
      const auto found = std::ranges::lower_bound(tags_, node, {}, &Tag::first);
      if (found == tags_.end() || found->first != node) {
        in_.error(fmt::format("a tetrahedron uses node {}, which is not listed", node));
      }
      corners[k] = found->second;
    }
    if (element.shape != 'T') return;
    if (volume_.tetrahedra.size() == kMaxTetrahedra) {
      in_.error(fmt::format("the tetrahedra are past the limit of {}", kMaxTetrahedra));
    }
    // Version 2 lists an element again for each further group that it is in.
    if (volume_.tetrahedra.empty() || volume_.tetrahedra.back() != corners) {
      volume_.tetrahedra.push_back(corners);
    }
  }

  /// A text gives the type and the number of labels for each element, and a binary file for each run.
  void read_elements() {
    for (std::size_t left = counted_in_text("elements", kAnyCount); left > 0;) {
      if (!kBinary) in_.integer("element number");
      const ElementKind element = kind();
      const std::size_t run = kBinary ? checked_count(in_, in_.integer("count"), "elements", left) : 1;
      const std::int64_t skipped = in_.integer("number of labels");
      for (std::size_t e = 0; e < run; ++e) {
        for (std::int64_t k = kBinary ? -1 : 0; k < skipped; ++k) in_.integer("label");
        read_nodes_of(element);
      }
      left -= run;
    }
  }

  void read_element_blocks() {
    for (std::size_t blocks = block_count("elements", kAnyCount); blocks > 0; --blocks) {
      in_.integer("dimension");
      in_.integer("entity");
      const ElementKind element = kind();
      for (std::size_t left = count("elements", kAnyCount); left > 0; --left) {
        in_.size("element number");
        read_nodes_of(element);
      }
    }
  }

  /// A node's number in the file, and its place among the points.
  using Tag = std::pair<std::int64_t, Index>;

  Fields in_;
  TetMesh volume_;
  int version_ = 0;
  std::vector<Tag> tags_;
};

}  // namespace

TetMesh read_gmsh(const Path& path) {
  std::string bytes = read_file(path);
  if (bytes.starts_with('(')) {
    fail("{}: this is a mesh of ANSYS's, not Gmsh's; in meshio, write it with file_format=\"gmsh\"",
         path.string());
  }
  std::string_view header = bytes;
  if (take_word(header) == "$MeshFormat" && !take_word(header).empty() && take_word(header) == "1") {
    return GmshReader<BinaryFields>(bytes, path).read();
  }
  const std::string text = decode_text(std::move(bytes), path.string());
  require_text(text, path.string());
  return GmshReader<TextFields>(text, path).read();
}

}  // namespace pliant::io
