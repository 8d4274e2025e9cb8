#pragma once

#include "pliant/animation.hpp"
#include "pliant/arap.hpp"
#include "pliant/backend.hpp"
#include "pliant/correspondence.hpp"
#include "pliant/error.hpp"
#include "pliant/geometry.hpp"
#include "pliant/inspect.hpp"
#include "pliant/io.hpp"
#include "pliant/mesh.hpp"
#include "pliant/preview.hpp"
#include "pliant/rigidity.hpp"
#include "pliant/transfer.hpp"
