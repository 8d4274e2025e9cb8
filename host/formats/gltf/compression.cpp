#include "formats/gltf/compression.hpp"

#include <draco/compression/decode.h>
#include <meshoptimizer.h>

#include <cmath>
#include <cstring>
#include <new>
#include <stdexcept>

#include "files/bytes.hpp"
#include "formats/gltf/document.hpp"

namespace pliant::io::gltf {
namespace {

/// 0 for a type that glTF lacks.
std::size_t component_type(draco::DataType type) {
  switch (type) {
    case draco::DT_INT8:
      return kByte;
    case draco::DT_UINT8:
      return kUnsignedByte;
    case draco::DT_INT16:
      return kShort;
    case draco::DT_UINT16:
      return kUnsignedShort;
    case draco::DT_UINT32:
      return kUnsignedInt;
    case draco::DT_FLOAT32:
      return kFloat;
    default:
      return 0;
  }
}

DecodedArray array_of(const draco::PointAttribute& attribute, std::size_t points, const JsonView& extension) {
  const std::size_t components = attribute.num_components();
  const std::size_t size = components * draco::DataTypeLength(attribute.data_type());
  if (attribute.buffer() == nullptr || static_cast<std::size_t>(attribute.byte_stride()) != size ||
      attribute.buffer()->data_size() < attribute.size() * size ||
      (attribute.is_mapping_identity() ? attribute.size() : attribute.indices_map_size()) < points) {
    extension.error("the Draco data is damaged: an attribute lacks values");
  }
  std::string bytes(points * size, '\0');
  for (std::uint32_t p = 0; p < points; ++p) {
    const draco::AttributeValueIndex value = attribute.mapped_index(draco::PointIndex(p));
    if (value.value() >= attribute.size()) extension.error("the Draco data is damaged: a point has no value");
    std::memcpy(&bytes[p * size], attribute.GetAddress(value), size);
  }
  return {std::make_shared<const std::string>(std::move(bytes)), points, components,
          component_type(attribute.data_type())};
}

std::unique_ptr<draco::PointCloud> run_draco(std::string_view bytes, const JsonView& extension) {
  draco::DecoderBuffer buffer;
  buffer.Init(bytes.data(), bytes.size());
  try {
    // This gives a mesh where the data has faces.
    auto decoded = draco::Decoder().DecodePointCloudFromBuffer(&buffer);
    if (decoded.ok()) return std::move(decoded).value();
    extension.error("the Draco data is damaged: {}", one_line(decoded.status().error_msg_string()));
  } catch (const std::bad_alloc&) {
    extension.error("the Draco data claims more than fits in memory; it may be damaged");
  } catch (const std::length_error&) {
    extension.error("the Draco data claims more than fits in memory; it may be damaged");
  }
}

void apply_filter(const JsonView& extension, std::string& data, std::size_t count, std::size_t stride) {
  const std::string filter = extension.text_or("filter", "NONE");
  if (filter == "OCTAHEDRAL" && (stride == 4 || stride == 8)) {
    meshopt_decodeFilterOct(data.data(), count, stride);
  } else if (filter == "QUATERNION" && stride == 8) {
    meshopt_decodeFilterQuat(data.data(), count, stride);
  } else if (filter == "EXPONENTIAL") {
    meshopt_decodeFilterExp(data.data(), count, stride);
  } else if (filter != "NONE") {
    extension.error("the filter {} cannot be applied to elements of {} bytes", excerpt(filter), stride);
  }
}

/// Floats as the exponential filter takes them: 24 bits of steps, under the step's exponent. Empty if one of
/// them is no such number.
std::vector<std::uint32_t> in_steps(std::string_view floats, double step) {
  if (!(step > 0x1p-100 && step < 0x1p100)) return {};
  const auto exponent = static_cast<std::uint32_t>(std::ilogb(step)) << 24U;
  std::vector<std::uint32_t> words(floats.size() / sizeof(float));
  for (std::size_t i = 0; i < words.size(); ++i) {
    const double steps = load<float>(&floats[i * sizeof(float)]) / step;
    if (!(std::abs(steps) < 0x1p23) || steps != std::trunc(steps)) return {};
    words[i] = exponent | (static_cast<std::uint32_t>(static_cast<std::int32_t>(steps)) & 0xFFFFFFU);
  }
  return words;
}

}  // namespace

DracoPrimitive decode_draco(std::string_view bytes, const JsonView& extension) {
  const std::unique_ptr<draco::PointCloud> points = run_draco(bytes, extension);
  if (points->num_points() > kMaxVertices) {
    extension.error("the vertices are past the limit of {}", kMaxVertices);
  }
  std::string indices;
  if (const auto* const mesh = dynamic_cast<const draco::Mesh*>(points.get())) {
    for (draco::FaceIndex f(0); f < mesh->num_faces(); ++f) {
      for (const draco::PointIndex& corner : mesh->face(f)) append(indices, corner.value());
    }
  }
  const std::size_t corners = indices.size() / sizeof(std::uint32_t);
  DracoPrimitive primitive{
      {std::make_shared<const std::string>(std::move(indices)), corners, 1, kUnsignedInt}, {}};
  for (int a = 0; a < points->num_attributes(); ++a) {
    const draco::PointAttribute& attribute = *points->attribute(a);
    if (component_type(attribute.data_type()) == 0) continue;
    primitive.attributes[attribute.unique_id()] = array_of(attribute, points->num_points(), extension);
  }
  return primitive;
}

std::string decode_meshopt(std::string_view bytes, const JsonView& extension) {
  const std::string& mode = extension["mode"].text();
  const std::size_t count = extension["count"].count();
  const std::size_t stride = extension["byteStride"].count(257);
  const bool attributes = mode == "ATTRIBUTES";
  int (*decode)(void*, std::size_t, std::size_t, const unsigned char*, std::size_t) = nullptr;
  if (attributes) decode = meshopt_decodeVertexBuffer;
  if (mode == "TRIANGLES") decode = meshopt_decodeIndexBuffer;
  if (mode == "INDICES") decode = meshopt_decodeIndexSequence;
  if (decode == nullptr) extension.error("the mode {} is unknown", excerpt(mode));
  if ((attributes ? stride == 0 || stride % 4 != 0 : stride != 2 && stride != 4) ||
      (mode == "TRIANGLES" && count % 3 != 0)) {
    extension.error("the mode {} cannot hold {} elements of {} bytes", mode, count, stride);
  }
  if (attributes && bytes.starts_with('\xA1')) {
    extension.error("this is version 1 of meshoptimizer's codec; pack the file with EXT_meshopt_compression");
  }
  // The codec spends at least two bits on sixteen bytes.
  if (count * stride > 64 * bytes.size()) {
    extension.error("it claims {} bytes, more than its {} can hold", count * stride, bytes.size());
  }
  std::string data(count * stride, '\0');
  if (decode(data.data(), count, stride, reinterpret_cast<const unsigned char*>(bytes.data()),
             bytes.size()) != 0) {
    extension.error("the compressed data is damaged");
  }
  if (attributes) apply_filter(extension, data, count, stride);
  return data;
}

std::optional<PackedView> encode_meshopt(std::string_view bytes, const Packing& packing) {
  constexpr std::size_t kDescriptionBytes = 160;
  const std::size_t stride = packing.stride;
  if (stride == 0 || stride > 256 || bytes.size() % stride != 0 || (!packing.indices && stride % 4 != 0)) {
    return {};
  }
  // The versions that the extension takes.
  [[maybe_unused]] static const bool chosen =
      (meshopt_encodeVertexVersion(0), meshopt_encodeIndexVersion(1), true);

  const std::size_t count = bytes.size() / stride;
  PackedView packed{
      {}, {{"byteStride", stride}, {"count", count}, {"mode", packing.indices ? "INDICES" : "ATTRIBUTES"}}};
  std::string& out = packed.bytes;
  const auto room = [&](std::size_t bound) {
    out.resize(bound);
    return reinterpret_cast<unsigned char*>(out.data());
  };
  if (packing.indices) {
    // The mode for triangles is smaller, but turns their corners round.
    std::vector<unsigned> indices(count);
    for (std::size_t i = 0; i < count; ++i) {
      indices[i] = stride == 2 ? load<std::uint16_t>(&bytes[2 * i]) : load<std::uint32_t>(&bytes[4 * i]);
    }
    const std::size_t bound = meshopt_encodeIndexSequenceBound(count, kMaxVertices);
    out.resize(meshopt_encodeIndexSequence(room(bound), bound, indices.data(), count));
  } else {
    const std::vector<std::uint32_t> steps = in_steps(bytes, packing.step);
    if (!steps.empty()) packed.description["filter"] = "EXPONENTIAL";
    const void* const values = steps.empty() ? static_cast<const void*>(bytes.data()) : steps.data();
    const std::size_t bound = meshopt_encodeVertexBufferBound(count, stride);
    out.resize(meshopt_encodeVertexBuffer(room(bound), bound, values, count, stride));
  }
  if (out.empty() || out.size() + kDescriptionBytes >= bytes.size()) return {};
  packed.description["byteLength"] = out.size();
  return packed;
}

}  // namespace pliant::io::gltf
