"""Installing the build under test, and compiling against what was installed."""

import os
import subprocess

from .paths import BUILD, sanitizers, tool


def run(program, *args, env=None, cwd=None, timeout=300):
    """Runs an outside tool, which must succeed, and returns its output."""
    done = subprocess.run(
        [tool(program), *map(str, args)],
        env=env,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )
    assert done.returncode == 0, f"{program} {args}:\n{done.stdout[-4000:]}{done.stderr[-4000:]}"
    return done.stdout


def cached(name):
    """A value of the build's CMakeCache.txt."""
    lines = (BUILD / "CMakeCache.txt").read_text().splitlines()
    return next(line.partition("=")[2] for line in lines if line.startswith(f"{name}:"))


def install(prefix, build=BUILD):
    run("cmake", "--install", build, "--prefix", prefix)
    return prefix


def user_env(prefix, folder):
    """The environment of someone who uses what is installed under `prefix`.

    Its cc and c++, which are kept in `folder`, add the sanitizers that the library needs.
    """
    [library] = prefix.glob("lib*/**/libscoring.so")
    extra = " ".join(f"-fsanitize={name}" for name in sanitizers())
    compilers = folder / "compilers"
    compilers.mkdir(exist_ok=True)
    for name in ("cc", "c++"):
        (compilers / name).write_text(f'#!/bin/sh\nexec {tool(name)} {extra} "$@"\n')
        (compilers / name).chmod(0o755)
    return {
        "PATH": os.pathsep.join(map(str, [compilers, prefix / "bin", "/usr/bin", "/bin"])),
        "HOME": str(folder),
        "PKG_CONFIG_PATH": str(library.parent / "pkgconfig"),
        "CMAKE_PREFIX_PATH": str(prefix),
        "LD_LIBRARY_PATH": str(library.parent),
    }
