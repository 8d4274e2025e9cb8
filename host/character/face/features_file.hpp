#pragma once

#include <array>
#include <utility>

#include "pliant/rigidity.hpp"

namespace pliant::character {

/// The keys of a file of features.
inline constexpr std::array kPieceKeys{std::pair("eyes", &FaceFeatures::eyes),
                                       std::pair("upper_teeth", &FaceFeatures::upper_teeth),
                                       std::pair("lower_teeth", &FaceFeatures::lower_teeth),
                                       std::pair("tongue", &FaceFeatures::tongue),
                                       std::pair("lashes", &FaceFeatures::lashes),
                                       std::pair("brows", &FaceFeatures::brows),
                                       std::pair("worn", &FaceFeatures::worn)};
inline constexpr std::array kLineKeys{std::pair("left_eye", &FaceFeatures::left_eye),
                                      std::pair("right_eye", &FaceFeatures::right_eye),
                                      std::pair("mouth", &FaceFeatures::mouth)};

}  // namespace pliant::character
