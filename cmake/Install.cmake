# What `cmake --install` leaves. The library is a shared one, so that its users need none of its dependencies'
# headers, and no CUDA Toolkit.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The promise to users is to their source: it builds against every later release, so the package satisfies a
# request for any earlier version. A built program depends on the layout of the public structs too, and those gain
# members. So the soname changes with each minor version, and a program keeps loading the library that it was
# linked with, beside any newer one.
add_library(pliant_shared SHARED)
set_target_properties(pliant_shared PROPERTIES OUTPUT_NAME pliant EXPORT_NAME pliant VERSION ${PROJECT_VERSION}
                                               SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(pliant_shared INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(pliant_shared INTERFACE cxx_std_20)
target_link_libraries(pliant_shared PRIVATE pliant_core pliant_files pliant_cuda)
target_link_options(pliant_shared PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
add_dependencies(commands pliant_shared)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pliant)
write_basic_package_version_file(pliant-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS pliant_shared EXPORT pliant)
if(PLIANT_COMMAND)
  install(TARGETS pliant_command)
endif()
install(DIRECTORY include/pliant TYPE INCLUDE)
install(EXPORT pliant NAMESPACE pliant:: FILE pliant-config.cmake DESTINATION ${config_folder})
install(FILES ${PROJECT_BINARY_DIR}/pliant-config-version.cmake DESTINATION ${config_folder})
