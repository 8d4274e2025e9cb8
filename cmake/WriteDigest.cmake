# Writes OUTPUT, which defines jobs::source_digest() as a digest of the library's sources under SOURCE.
file(GLOB_RECURSE sources RELATIVE ${SOURCE} ${SOURCE}/host/* ${SOURCE}/include/* ${SOURCE}/kernels/*
     ${SOURCE}/python/pliant/*.py)
set(all)
foreach(source ${sources})
  file(SHA1 ${SOURCE}/${source} digest)
  string(APPEND all ${digest})
endforeach()
string(SHA1 digest "${all}")
file(CONFIGURE OUTPUT ${OUTPUT} @ONLY
     CONTENT "namespace pliant::jobs {\nconst char* source_digest() { return \"@digest@\"; }\n}\n")
