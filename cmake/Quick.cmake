# PLIANT_QUICK: a first build, for this machine alone. Common headers are precompiled, and the files of a library are
# compiled several at a time.

include(cmake/Together.cmake)

# A full build gives the warnings.
target_compile_options(pliant_settings INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-w>)
target_compile_definitions(pliant_settings INTERFACE PLIANT_QUICK)

# Of x86's instruction sets, only this processor's widest is compiled, beside Highway's portable code.
if(EXISTS /proc/cpuinfo)
  file(STRINGS /proc/cpuinfo features REGEX "^flags" LIMIT_COUNT 1)
  if(features MATCHES " avx512vl")
    target_compile_definitions(pliant_settings INTERFACE "PLIANT_UNUSED_TARGETS=(HWY_SSE4|HWY_AVX2)")
  elseif(features MATCHES " avx2")
    target_compile_definitions(pliant_settings INTERFACE "PLIANT_UNUSED_TARGETS=(HWY_SSE4|HWY_AVX3)")
  endif()
endif()

file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(pliant_precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(pliant_precompiled PRIVATE pliant_settings nlohmann_json::nlohmann_json)
target_precompile_headers(pliant_precompiled PRIVATE <algorithm> <deque> <filesystem> <functional> <map> <memory>
                          <numeric> <optional> <random> <set> <span> <fmt/format.h> <nlohmann/json.hpp>)
get_property(all_objects GLOBAL PROPERTY PLIANT_OBJECTS)
foreach(library pliant_kernels ${all_objects})
  target_precompile_headers(${library} REUSE_FROM pliant_precompiled)
  get_target_property(sources ${library} SOURCES)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
  pliant_compile_together(${library})
  # These layers give orders, and do none of the arithmetic.
  if(library MATCHES "_(cli|studio|checks|batch|jobs)_")
    target_compile_options(${library} PRIVATE -Og)
  endif()
endforeach()
