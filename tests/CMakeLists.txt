if(PLIANT_HAS_CUDA)
  add_subdirectory(emulator)
endif()
