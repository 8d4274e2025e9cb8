# PLIANT_QUICK: a first build, for this machine alone. Most of a small file's time goes to headers and templates that
# its neighbours have too, so the headers are precompiled and the files of a library are compiled several at a time.

# Sets `private` to the names that a file declares in its unnamed namespaces, and `used` to every name in it that is
# not a member's. It relies on clang-format, which starts each of those declarations in the first column.
function(pliant_names text private used)
  string(REGEX REPLACE "//[^\n]*|\"[^\"\n]*\"|\\[\\[[a-z_]+\\]\\]" "" text "${text}")
  string(REGEX REPLACE "[][;]" "=" text "${text}")  # which would split a list
  string(REGEX REPLACE "(\\.|->|::)[A-Za-z_][A-Za-z0-9_]*" "" free "${text}")
  string(REGEX MATCHALL "[A-Za-z_][A-Za-z0-9_]*" all "${free}")
  list(REMOVE_DUPLICATES all)
  set(${used} ${all} PARENT_SCOPE)

  set(names)
  set(inside OFF)
  string(REGEX MATCHALL "\n[^ \n][^\n]*" lines "${text}")
  foreach(line ${lines})
    if(line MATCHES "^\nnamespace {")
      set(inside ON)
    elseif(line MATCHES "^\n}  $")  # what is left of the namespace's end and its comment
      set(inside OFF)
    elseif(NOT inside OR line MATCHES "^\n(template|namespace|using [^ ]*::|using namespace|static_assert)")
      continue()
    elseif(line MATCHES "^\n(class|struct|enum class|enum|using) ([A-Za-z0-9_]+)")
      list(APPEND names ${CMAKE_MATCH_2})
    elseif(line MATCHES "[ &*](operator)[^a-z_]" OR line MATCHES "[ &*\n]([A-Za-z0-9_]+) ?[({=]")
      list(APPEND names ${CMAKE_MATCH_1})
    endif()
  endforeach()
  set(${private} ${names} PARENT_SCOPE)
endfunction()

# Files that are compiled together see the private names of those before them. So a file joins only a group none of
# whose private names it mentions, and one that defines a macro stays alone.
function(pliant_compile_together library)
  set(most_files 24)  # leaves work for every core
  set(groups)
  get_target_property(sources ${library} SOURCES)
  foreach(source ${sources})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
    file(READ ${source} text)
    if(text MATCHES "\n#define ")
      continue()
    endif()
    pliant_names("${text}" private used)
    list(LENGTH groups chosen)
    foreach(group ${groups})
      set(apart ${used})
      list(REMOVE_ITEM apart "" ${private_${group}})
      list(LENGTH files_${group} size)
      if(size LESS most_files AND apart STREQUAL used)
        set(chosen ${group})
        break()
      endif()
    endforeach()
    if(NOT chosen IN_LIST groups)
      list(APPEND groups ${chosen})
    endif()
    list(APPEND files_${chosen} ${source})
    list(APPEND private_${chosen} ${private})
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${chosen})
  endforeach()
  set_target_properties(${library} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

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
  pliant_compile_together(${library})
  # These layers give orders, and do none of the arithmetic.
  if(library MATCHES "_(cli|studio|checks|batch|jobs)_")
    target_compile_options(${library} PRIVATE -Og)
  endif()
endforeach()
