"""Installs the build, and builds other projects against it."""

import os
import textwrap

from harness import BUILD, output_of


def call(*command, status=0, cwd=None, **environment):
    """The command's output and messages, with each run of blanks as one space."""
    output = output_of(*command, status=status, cwd=cwd, env={**os.environ, **environment})
    return " ".join(output.split())


def install(prefix, *components):
    """Installs elsewhere and moves, so that nothing can rely on the place of the installation."""
    first = prefix.with_name("before-the-move")
    for component in components:
        call("cmake", "--install", BUILD, "--prefix", first, "--component", component)
    return first.rename(prefix)


class Project:
    """A CMake project with a space in each of its paths."""

    def __init__(self, folder, prefix):
        self.source, self.binary, self.prefix = folder / "my source", folder / "my build", prefix
        self.source.mkdir()

    def write(self, name, text):
        path = self.source / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(text))

    def define(self, commands, languages="NONE"):
        head = f"cmake_minimum_required(VERSION 3.21)\nproject(user {languages})\n"
        self.write("CMakeLists.txt", head + textwrap.dedent(commands))

    def configure(self, *options, status=0):
        search = [f"-DCMAKE_PREFIX_PATH={self.prefix}"]
        return call("cmake", "-S", self.source, "-B", self.binary, *search, *options, status=status)

    def build(self, status=0):
        return call("cmake", "--build", self.binary, status=status)
