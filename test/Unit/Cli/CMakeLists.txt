pipec_add_unit_test(cli-test CompileCacheTest.cpp FormatTest.cpp LINK pipec_cli)
