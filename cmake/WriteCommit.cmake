# Run at each build. Writes OUTPUT, a source file that names the commit of SOURCE, if that has changed.
execute_process(COMMAND git describe --always --dirty --abbrev=12 --exclude=* WORKING_DIRECTORY ${SOURCE}
                OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
file(CONFIGURE OUTPUT ${OUTPUT}
     CONTENT "namespace pliant::checks {\nconst char* commit() { return \"${commit}\"; }\n}\n")
