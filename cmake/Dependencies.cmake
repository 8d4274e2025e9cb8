find_package(CLI11 QUIET)
if(NOT CLI11_FOUND)
  message(FATAL_ERROR "Pliant's C++ dependencies are missing. On Debian or Ubuntu, `./dev packages` in a clone installs them.")
endif()
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(FastFloat REQUIRED)
find_package(fmt REQUIRED)
find_package(GEOS 3.10 REQUIRED)
find_package(hwy 1.0 REQUIRED)
find_package(nanoflann REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(pugixml REQUIRED)
find_package(TBB REQUIRED)
find_package(utf8cpp REQUIRED)
find_package(yaml-cpp 0.7 REQUIRED)
# Releases before 0.8 have no namespace.
if(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

# Debian ships these without CMake configs.
find_path(METIS_INCLUDE_DIR metis.h REQUIRED)
find_library(METIS_LIBRARY metis REQUIRED)
add_library(METIS::metis UNKNOWN IMPORTED)
set_target_properties(METIS::metis PROPERTIES IMPORTED_LOCATION ${METIS_LIBRARY}
                                              INTERFACE_INCLUDE_DIRECTORIES ${METIS_INCLUDE_DIR})

find_path(STB_INCLUDE_DIR stb_image_write.h PATH_SUFFIXES stb REQUIRED)
add_library(stb::stb INTERFACE IMPORTED)
set_target_properties(stb::stb PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${STB_INCLUDE_DIR})

find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
add_library(xxHash::xxhash INTERFACE IMPORTED)
set_target_properties(xxHash::xxhash PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${XXHASH_INCLUDE_DIR})
