"""The installed package, as another project uses it through CMake or pkg-config."""

import re
import shlex
import shutil

import pytest
from harness import BUILD, PIPEC, ROOT
from projects import Project, call, install

EXAMPLE = ROOT / "examples" / "cmake"
SUMS = "squares: 285 cubes: 2025"
FIND = "find_package(pipec REQUIRED)\n"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole") / "my prefix"
    return install(folder, "runtime", "development", "compiler")


@pytest.fixture(scope="module")
def runtime_prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("runtime") / "prefix", "runtime", "development")


@pytest.fixture
def project(tmp_path, prefix):
    return Project(tmp_path, prefix)


def test_nothing_installed_names_the_source_or_the_build(prefix):
    texts = [*prefix.glob("lib/cmake/pipec/*"), prefix / "lib/pkgconfig/pipec.pc"]
    places = [path.read_text() for path in texts]
    places += [call("readelf", "-d", prefix / name) for name in ("bin/pipec", "lib/libpipec_rt.so")]
    assert not [text for text in places if f"{ROOT}/" in text or f"{BUILD}/" in text]


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_project_in_c_links_two_pipelines_and_follows_imports(project, generator):
    shutil.copytree(EXAMPLE, project.source, dirs_exist_ok=True)
    project.configure("-G", generator)
    project.build()
    sums = project.binary / "sums"
    assert call(sums) == SUMS
    loaded = call(sums, LD_DEBUG="files")
    assert f"{project.prefix}/lib/libpipec_rt.so" in loaded
    assert not re.search("libLLVM|libMLIR", loaded)
    assert "Compiling" not in project.build()

    project.write("count.pipe", 'import "more parts/a #1 $2.pipe"')
    for count, expected in [(3, "squares: 5 cubes: 9"), (4, "squares: 14 cubes: 36")]:
        project.write("more parts/a #1 $2.pipe", f"const COUNT = {count}")
        assert "Building C" not in project.build()
        assert call(sums) == expected

    shutil.rmtree(project.source / "more parts")
    assert "cannot import" in project.build(status={"Ninja": 1, "Unix Makefiles": 2}[generator])
    project.write("count.pipe", "const COUNT = 10")
    project.build()
    assert call(sums) == SUMS


def test_a_project_in_cpp_links_through_a_library_and_loads_a_file(project):
    project.define(
        FIND
        + """
        add_library(data STATIC)
        set_target_properties(data PROPERTIES LINKER_LANGUAGE CXX)
        add_subdirectory(pipelines)
        add_executable(trainer Trainer.cpp)
        target_link_libraries(trainer data pipec::runtime)
        add_dependencies(trainer loaded)
        target_compile_definitions(trainer PRIVATE
          ARTIFACT="$<TARGET_PROPERTY:loaded,PIPEC_ARTIFACT>")
        """,
        "CXX",
    )
    project.write(
        "pipelines/CMakeLists.txt",
        """
        pipec_add_pipeline(data "two steps.pipe" CPU x86-64)
        pipec_add_pipeline(loaded "two steps.pipe" OPTIONS -O0)
        """,
    )
    project.write("pipelines/two steps.pipe", 'import "std/vision.pipe"\npipeline p() { range(2) }')
    project.write(
        "Trainer.cpp",
        """
        #include "two_steps_pipe.h"
        #include <pipec/Runtime.h>
        #include <cstdio>
        int main() {
          using pipec::Artifact;
          for (auto artifact : {Artifact::linked(two_steps_pipe), Artifact::load(ARTIFACT)})
            for (const pipec::Batch &batch : pipec::Loader(artifact, {}))
              std::printf("%ld", batch[0].values<int64_t>()[0]);
        }
        """,
    )
    project.configure("-G", "Ninja", "-DPIPEC_CPU=x86-64-v2")
    project.build()
    assert call(project.binary / "trainer") == "0101"
    loaded = (project.binary / "pipelines/loaded.so").read_bytes()
    assert b"popcnt\0" in loaded
    assert b'"chunked":false' in loaded.replace(b" ", b"")
    assert b"popcnt" not in (project.binary / "libdata.a").read_bytes()


def test_the_runtime_alone_serves_with_a_compiler_from_elsewhere(tmp_path, runtime_prefix):
    project = Project(tmp_path, runtime_prefix)
    no_other_compiler = "-DPIPEC_EXECUTABLE=" if shutil.which("pipec") else "-UPIPEC_EXECUTABLE"
    project.define("find_package(pipec REQUIRED COMPONENTS runtime compiler)")
    assert "'compiler' is not installed" in project.configure(no_other_compiler, status=1)
    shutil.copytree(EXAMPLE, project.source, dirs_exist_ok=True)
    assert "set PIPEC_EXECUTABLE" in project.configure(status=1)
    project.configure(f"-DPIPEC_EXECUTABLE={PIPEC}")
    project.build()
    assert call(project.binary / "sums") == SUMS


@pytest.mark.parametrize(
    ("commands", "message"),
    [
        ("find_package(pipec 99 REQUIRED)", 'requested version "99"'),
        ("pipec_add_pipeline(new a.pipe b.pipe)", "takes a target, one file"),
        ("pipec_add_pipeline(new a.pipe SYMBOL a)", "there is no target 'new'"),
        ("pipec_add_pipeline(new a.pipe)\npipec_add_pipeline(new b.pipe)", "is no executable"),
        ("pipec_add_pipeline(old a.pipe SYMBOL a-b)", "identifier of C, but got 'a-b'"),
        ("pipec_add_pipeline(old a.pipe OUTPUT a.so)", "needs a new target"),
        ("pipec_add_pipeline(old a.pipe)\npipec_add_pipeline(old b/a.pipe)", "'a_pipe' already"),
    ],
)
def test_a_wrong_call_is_explained(project, commands, message):
    project.define(f"{FIND}add_executable(old)\n{commands}")
    assert message in project.configure(status=1)


def test_pkg_config_builds_a_program_in_c(pipec, runtime_prefix):
    search = {"PKG_CONFIG_PATH": str(runtime_prefix / "lib/pkgconfig")}
    assert call("pkg-config", "--modversion", "pipec", **search) in pipec("--version").stdout
    for name in ("squares", "cubes"):
        options = ["--pipeline", name, "--symbol", f"{name}_pipe", "-o", f"{name}.o"]
        pipec("build", EXAMPLE / "powers.pipe", *options)
        pipec.write(f"extern const struct PipecArtifact {name}_pipe;", f"{name}_pipe.h")
    flags = shlex.split(call("pkg-config", "--cflags", "--libs", "pipec", **search))
    sources = [EXAMPLE / "Sums.c", "squares.o", "cubes.o"]
    call("cc", "-std=c99", "-I.", "-Wl,--fatal-warnings", *sources, *flags, cwd=pipec.folder)
    assert call(pipec.folder / "a.out", LD_LIBRARY_PATH=str(runtime_prefix / "lib")) == SUMS
