pipec_add_unit_test(cli-test CompileCacheTest.cpp ValuesTest.cpp LINK pipec_cli)
