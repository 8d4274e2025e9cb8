#pragma once

#include "io/gltf/builder.hpp"
#include "io/gltf/document.hpp"

namespace pliant::io::gltf {

/// Starts an empty builder with all that a file has, under the same indices. Buffers and images that lie
/// beside it are taken in.
void copy_document(Document& document, Builder& builder, Notes& notes);

}  // namespace pliant::io::gltf
