"""What the linker made: hardening, and the promises of libscoring that its symbols can show."""

import re

import pytest

from harness import ROOT
from harness.install import cached, run
from harness.paths import BUILD, sanitizers

LIBRARY = BUILD / "lib/libscoring.so"
PROGRAMS = [BUILD / "bin" / name for name in ("scoring-proxy", "scoring-controller", "scorectl")]

# Nothing here prints, exits, aborts, raises a signal or reads the environment. Think before adding.
ALLOWED = """
calloc free malloc malloc_usable_size realloc strdup explicit_bzero
bcmp memchr memcmp memcpy memmove memset strchr strcmp strlen strncasecmp strpbrk strrchr
snprintf vsnprintf strerror_r gai_strerror errno_location stack_chk_fail
clock_gettime timerfd_create timerfd_settime eventfd eventfd_write epoll_create1 epoll_ctl poll
getaddrinfo freeaddrinfo inet_pton socket connect getsockopt setsockopt recv send close
pthread_create pthread_detach pthread_sigmask sigfillset
"""
FROM_OTHER_LIBRARIES = re.compile(
    r"nghttp2_|protobuf_c_|OPENSSL_hexchar2int|SSL_|TLS_|BIO_|ERR_|EVP_|PEM_|X509_"
    r"|_+(asan|ubsan|tsan|sanitizer)_"
)
without_gcov = pytest.mark.skipif(
    "--coverage" in cached("CMAKE_C_FLAGS"), reason="gcov adds variables, and code that prints"
)


def symbols(binary, kinds):
    lines = run("nm", "--dynamic", "--format=posix", binary).splitlines()
    return {name.split("@")[0] for name, kind, *_ in map(str.split, lines) if kind in kinds}


@pytest.mark.parametrize("binary", [*PROGRAMS, LIBRARY], ids=lambda path: path.name)
def test_hardening(binary):
    elf = run("readelf", "--wide", "--file-header", "--program-headers", "--dynamic", binary)
    assert re.search(r"Type:\s+DYN", elf) and "TEXTREL" not in elf
    assert binary == LIBRARY or re.search(r"FLAGS_1.*\bPIE\b", elf)
    assert "GNU_RELRO" in elf and "BIND_NOW" in elf
    assert re.search(r"GNU_STACK.* RW ", elf)
    assert "RUNPATH" not in elf and "RPATH" not in elf
    imports = symbols(binary, "U")
    assert "__stack_chk_fail" in imports
    should_be_fortified = not sanitizers() and cached("CMAKE_BUILD_TYPE") != "Debug"
    assert ("__vsnprintf_chk" in imports) == should_be_fortified


def test_the_library_exports_its_header_and_nothing_else():
    header = (ROOT / "client/include/scoring.h").read_text()
    declared = set(re.findall(r"(?m)^SCORING_API [^(]*\b(scoring_\w+)\(", header))
    assert "scoring_evaluate" in declared
    assert symbols(LIBRARY, "TDBRWVi") == declared
    assert "[libscoring.so.1]" in run("readelf", "--dynamic", LIBRARY)


def test_the_library_shares_no_name_with_what_it_is_linked_beside():
    """Of two archives that define a name, the linker may take the wrong one without a word."""

    def defined(*archives):
        lines = run("nm", "--extern-only", "--defined-only", "--format=posix", *archives)
        return set(re.findall(r"(?m)^([a-z]\w+) [TDBR] ", lines))

    ours = defined(BUILD / "client/libscoring/libscoring.a")
    folders = ("lib", "controller", "client/proxy_link")
    theirs = defined(*(path for name in folders for path in (BUILD / name).rglob("*.a")))
    assert "scoring_evaluate" in ours and "buf_free" in theirs
    assert ours & theirs == set()


@without_gcov
def test_the_library_cannot_print_exit_or_abort():
    imports = {name for name in symbols(LIBRARY, "U") if not FROM_OTHER_LIBRARIES.match(name)}
    assert "send" in imports
    plain = {name.removeprefix("__").removesuffix("_chk") for name in imports}
    assert plain - set(ALLOWED.split()) == set()


@without_gcov
def test_the_library_has_no_variables():
    table = run("nm", "--format=sysv", LIBRARY)
    rows = [
        [cell.strip() for cell in line.split("|")] for line in table.splitlines() if "|" in line
    ]
    writable = {row[0] for row in rows if row[-1] in (".data", ".bss", ".tdata", ".tbss")}
    assert "__dso_handle" in writable
    # The rest belong to the C runtime and to the sanitizers.
    assert {name for name in writable if not re.match(r"_|completed\.", name)} == set()


def test_scorectl_does_not_load_libcurl():
    """With its own two dozen libraries, that would double the time that each command takes."""
    needed = run("readelf", "--dynamic", BUILD / "bin/scorectl")
    assert "libnghttp2" in needed and "libcurl" not in needed
