# The part of the HDF5 reader that uses libhdf5: a module beside the engine, which loads it on first use.

# conda-forge's has no file for pkg-config, and Debian's lies in a folder of its own.
find_path(HDF5_INCLUDE_DIR hdf5.h PATH_SUFFIXES hdf5/serial REQUIRED)
find_library(HDF5_LIBRARY NAMES hdf5_serial hdf5 NAMES_PER_DIR REQUIRED)
file(GLOB hdf5_sources CONFIGURE_DEPENDS src/formats/hdf5/library/*.cpp)
add_library(robospool_hdf5 MODULE ${hdf5_sources})
target_compile_definitions(robospool_hdf5 PRIVATE H5_USE_110_API)
target_include_directories(robospool_hdf5 SYSTEM PRIVATE ${HDF5_INCLUDE_DIR})
target_link_libraries(robospool_hdf5 PRIVATE robospool ${HDF5_LIBRARY})
compile_by_folder(robospool_hdf5)
set_target_properties(robospool_hdf5 PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PACKAGE_DIR}/lib INSTALL_RPATH $ORIGIN)
add_dependencies(robospool_cli robospool_hdf5)
add_dependencies(robospool_python robospool_hdf5)
install(TARGETS robospool_hdf5 LIBRARY DESTINATION ${ENGINE_DESTINATION})
