#pragma once

#include "pliant/creature.hpp"

namespace pliant::examples {

/// A fish with a forked tail and three fins, facing +x, in one stroke that does not quite close.
inline Drawing fish() {
  return {"the fish",
          {{{100, 0},  {92, 12},  {78, 21},  {60, 26},  {46, 46},   {34, 50},   {36, 25}, {14, 17},
            {-4, 7},   {-16, 18}, {-34, 30}, {-22, 0},  {-34, -28}, {-16, -17}, {-4, -7}, {12, -14},
            {10, -30}, {26, -20}, {48, -23}, {46, -42}, {64, -22},  {82, -16},  {95, -7}}}};
}

}  // namespace pliant::examples
