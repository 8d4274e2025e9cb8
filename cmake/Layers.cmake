# The folders of host/ are layers. A layer can include only its own headers, those of the layers that it names,
# the public ones and the kernels'. Any other is not on its include path, so a wrong include does not build.

function(pliant_sources variable)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB found CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# pliant_layer(NAME [USES layer...] [LIBRARIES target...] [FORBIDS regex...])
#
# Makes the object library pliant_NAME_objects of host/NAME, and pliant_NAME_headers, which the layers above it link.
# A layer also gets whatever its own layers use. One can name only those declared before it, so there is no
# circle. FORBIDS is for what an include path cannot hide: no line of the layer may match it.
function(pliant_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LIBRARIES;FORBIDS")
  set(root ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/host/${name} ${root}/${name} SYMBOLIC)
  add_library(pliant_${name}_headers INTERFACE)
  target_include_directories(pliant_${name}_headers INTERFACE ${root})
  set(below ${layer_USES})
  foreach(used ${layer_USES})
    if(NOT TARGET pliant_${used}_headers)
      message(FATAL_ERROR "host/${name} cannot use host/${used}, which is not below it")
    endif()
    target_link_libraries(pliant_${name}_headers INTERFACE pliant_${used}_headers)
    get_property(further GLOBAL PROPERTY PLIANT_BELOW_${used})
    list(APPEND below ${further})
  endforeach()
  list(REMOVE_DUPLICATES below)
  set_property(GLOBAL PROPERTY PLIANT_BELOW_${name} ${below})
  list(JOIN layer_FORBIDS "|" forbidden)
  set_property(GLOBAL PROPERTY PLIANT_FORBIDDEN_${name} "${forbidden}")

  pliant_sources(sources host/${name}/*.cpp host/${name}/*/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(pliant_${name}_objects OBJECT ${sources})
  target_link_libraries(pliant_${name}_objects PRIVATE pliant_${name}_headers pliant_settings ${layer_LIBRARIES})
  set_property(GLOBAL APPEND PROPERTY PLIANT_OBJECTS pliant_${name}_objects)
endfunction()

# Has the build fail if a layer calls one that it does not name, or mentions what it forbids; see CheckLayers.cmake.
function(pliant_check_layers)
  get_property(libraries GLOBAL PROPERTY PLIANT_OBJECTS)
  set(text "")
  set(objects "")
  foreach(library ${libraries})
    string(REGEX REPLACE "^pliant_(.*)_objects$" "\\1" name ${library})
    get_property(below GLOBAL PROPERTY PLIANT_BELOW_${name})
    get_property(forbidden GLOBAL PROPERTY PLIANT_FORBIDDEN_${name})
    string(APPEND text "set(forbidden_${name} \"${forbidden}\")\n")
    string(APPEND text "list(APPEND layers ${name})\nset(uses_${name} \"${below}\")\n"
                       "set(objects_${name} \"$<TARGET_OBJECTS:${library}>\")\n")
    list(APPEND objects $<TARGET_OBJECTS:${library}>)
  endforeach()
  set(listing ${PROJECT_BINARY_DIR}/layers/layers.cmake)
  set(script ${PROJECT_SOURCE_DIR}/cmake/CheckLayers.cmake)
  file(GENERATE OUTPUT ${listing} CONTENT "${text}")
  add_custom_command(OUTPUT layers/checked DEPENDS ${libraries} ${objects} ${listing} ${script}
                     COMMAND ${CMAKE_COMMAND} -DLAYERS=${listing} -DNM=${CMAKE_NM} -P ${script}
                     COMMAND ${CMAKE_COMMAND} -E touch layers/checked COMMENT "Checking the layers")
  add_custom_target(pliant_layers ALL DEPENDS layers/checked)
endfunction()

# pliant_group(NAME [INCLUDE|EXCLUDE regex] OF object-library...)
#
# Makes a target that gives whoever links it those of the libraries' objects that pass the filter, and what they
# have to be linked with.
function(pliant_group name)
  cmake_parse_arguments(PARSE_ARGV 1 group "" "INCLUDE;EXCLUDE" "OF")
  add_library(${name} INTERFACE)
  foreach(library ${group_OF})
    set(objects $<TARGET_OBJECTS:${library}>)
    if(group_INCLUDE)
      set(objects "$<FILTER:${objects},INCLUDE,${group_INCLUDE}>")
    elseif(group_EXCLUDE)
      set(objects "$<FILTER:${objects},EXCLUDE,${group_EXCLUDE}>")
    endif()
    target_sources(${name} INTERFACE "${objects}")
    target_link_libraries(${name} INTERFACE $<LINK_ONLY:${library}>)
  endforeach()
endfunction()
