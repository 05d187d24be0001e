# The part of the HDF5 reader that uses libhdf5: a module beside the engine, which loads it on first use.

pkg_check_modules(hdf5 REQUIRED IMPORTED_TARGET hdf5>=1.10.5)
file(GLOB hdf5_sources CONFIGURE_DEPENDS src/formats/hdf5/library/*.cpp)
add_library(robospool_hdf5 MODULE ${hdf5_sources})
target_compile_definitions(robospool_hdf5 PRIVATE H5_USE_110_API)
target_link_libraries(robospool_hdf5 PRIVATE robospool PkgConfig::hdf5)
compile_by_folder(robospool_hdf5)
set_target_properties(robospool_hdf5 PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PACKAGE_DIR}/lib INSTALL_RPATH $ORIGIN)
add_dependencies(robospool_cli robospool_hdf5)
add_dependencies(robospool_python robospool_hdf5)
install(TARGETS robospool_hdf5 LIBRARY DESTINATION ${ENGINE_DESTINATION})
