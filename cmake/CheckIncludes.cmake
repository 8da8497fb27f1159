# cmake -DFOLDER=src/nn -DALLOWED=base,backend,nn -P CheckIncludes.cmake
# Fails if a file in FOLDER includes one of the project's headers from a folder that is not ALLOWED.
string(REPLACE "," "|" allowed_pattern ${ALLOWED})
file(GLOB_RECURSE files ${FOLDER}/*.h ${FOLDER}/*.cpp ${FOLDER}/*.cu ${FOLDER}/*.cuh)
foreach(file ${files})
  file(STRINGS ${file} includes REGEX "^ *# *include *\"")
  foreach(line ${includes})
    if(NOT line MATCHES "\"(${allowed_pattern})/" OR line MATCHES "\\.\\./")
      message(SEND_ERROR "${file} goes against the layers with ${line}. It may include only from: ${ALLOWED}")
    endif()
  endforeach()
endforeach()
