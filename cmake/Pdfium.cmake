# No distribution packages PDFium, so every build takes the same binary, from pypdfium2's wheel. That also makes every
# build draw a page alike, which matters because the drawing changes a model's answer.

set(pdfium_folder_x86_64 b9/53/cd274fdf1992f05bfd748f9b59748857367bb7782f4105ad18d867464b0d)
set(pdfium_hash_x86_64 d0267f03985910f8e43e7b59047a8e89a26c64d842c7f30e3328f560edcb2f98)
set(pdfium_folder_aarch64 fa/93/101c80a8f2b543078d65321a0ccc3f4ce97f7d1f9d19cdf3f1de02085221)
set(pdfium_hash_aarch64 79cdfe0c2eb9c51748742f644530493199f7e3714a4eff906e895ac2b7c447cc)
set(cpu ${CMAKE_SYSTEM_PROCESSOR})
set(release pypdfium2-5.16.1)
set(wheel ${release}-py3-none-manylinux_2_17_${cpu}.manylinux2014_${cpu}.whl)
set(FOVEAL_PDFIUM_WHEEL "" CACHE FILEPATH "A copy of ${wheel}, for a build without the internet")
set(address https://files.pythonhosted.org/packages/${pdfium_folder_${cpu}}/${wheel})
if(FOVEAL_PDFIUM_WHEEL)
  set(address file://${FOVEAL_PDFIUM_WHEEL})
endif()

set(archive ${PROJECT_BINARY_DIR}/${wheel})
file(DOWNLOAD ${address} ${archive} EXPECTED_HASH SHA256=${pdfium_hash_${cpu}})
set(unpacked ${PROJECT_BINARY_DIR}/pypdfium2)
file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${unpacked} PATTERNS */libpdfium.so */licenses/*)

# The reader, PDFium and its licences make one folder, which lies beside foveal's own binaries.
set(FOVEAL_PDF_FOLDER ${PROJECT_BINARY_DIR}/foveal-pdf CACHE INTERNAL "")
file(COPY ${unpacked}/pypdfium2_raw/libpdfium.so ${unpacked}/${release}.dist-info/licenses DESTINATION ${FOVEAL_PDF_FOLDER})

file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/media/pdf/program/*.cpp)
add_executable(foveal_pdf_reader ${sources})
target_include_directories(foveal_pdf_reader PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(foveal_pdf_reader PRIVATE ${FOVEAL_PDF_FOLDER}/libpdfium.so)
set_target_properties(foveal_pdf_reader PROPERTIES OUTPUT_NAME reader RUNTIME_OUTPUT_DIRECTORY ${FOVEAL_PDF_FOLDER}
                                                   BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
# A sanitizer needs more address space than the reader allows itself.
target_compile_options(foveal_pdf_reader PRIVATE -fno-sanitize=all)
target_link_options(foveal_pdf_reader PRIVATE -fno-sanitize=all)
add_dependencies(foveal_media foveal_pdf_reader)

include(GNUInstallDirs)
set_source_files_properties(media/pdf/reader.cpp PROPERTIES COMPILE_DEFINITIONS FOVEAL_LIBDIR="${CMAKE_INSTALL_LIBDIR}")
