"""Runs the benchmarks and writes their figures. bench/run starts it."""

import argparse
import importlib
import json
import os
import platform
import re
import sys
import time
import traceback
from dataclasses import asdict
from pathlib import Path

from harness.paths import ROOT, MissingToolError, sanitizers

from . import chart
from .context import Bench, expect
from .figures import Table

_OUTPUT = ROOT / "build/bench"
_DOCS = ROOT / "docs"
Results = dict[str, list[Table]]


def _machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{platform.freedesktop_os_release()['PRETTY_NAME']}, "
        f"Linux {platform.release().partition('-')[0]}"
    )


def _markdown(tables: list[Table]) -> str:
    return "\n".join(table.markdown() for table in tables)


def _write_charts(results: Results, folder: Path) -> None:
    for name, tables in results.items():
        for table in tables:
            if table.chart:
                (folder / f"benchmark-{name}.svg").write_text(chart.draw(table))


def _write_output(results: Results, quick: bool) -> None:
    _OUTPUT.mkdir(parents=True, exist_ok=True)
    figures = {name: [asdict(table) for table in tables] for name, tables in results.items()}
    document = {"machine": _machine(), "quick": quick, "benchmarks": figures}
    (_OUTPUT / "figures.json").write_text(json.dumps(document, indent=2) + "\n")
    sections = [f"## {name}\n\n{_markdown(tables)}" for name, tables in results.items()]
    (_OUTPUT / "figures.md").write_text("\n".join([f"{_machine()}\n", *sections]))
    _write_charts(results, _OUTPUT)


def _update_docs(results: Results) -> None:
    """Replaces what stands between <!-- figures: NAME --> and <!-- end -->."""
    page = _DOCS / "benchmarks.md"
    text = page.read_text()
    blocks = {name: _markdown(tables) for name, tables in results.items()}
    for name, block in (blocks | {"machine": f"Measured on {_machine()}.\n"}).items():
        before, marker, rest = text.partition(f"<!-- figures: {name} -->\n")
        expect(marker, f"{page} has no place for the figures of {name}")
        text = f"{before}{marker}{block}\n{rest[rest.index('<!-- end -->') :]}"
    page.write_text(text)
    _write_charts(results, _DOCS)


def _arguments() -> argparse.Namespace:
    known = sorted(path.stem for path in (ROOT / "bench").glob("*.py"))
    parser = argparse.ArgumentParser(prog="bench/run")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true")
    mode.add_argument("--update-docs", action="store_true")
    parser.add_argument("names", nargs="*", default=known, metavar="NAME")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"no benchmark {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    if sanitizers() and not arguments.quick:
        parser.error("a build with sanitizers gives no figures worth having; add --quick")
    return arguments


def main() -> int:
    arguments = _arguments()
    results: Results = {}
    failed = []
    for name in arguments.names:
        print(f"==> {name}", file=sys.stderr)
        start = time.monotonic()
        try:
            with Bench(arguments.quick) as bench:
                results[name] = importlib.import_module(f"bench.{name}").run(bench)
            print(_markdown(results[name]), flush=True)
        except MissingToolError as error:
            print(f"SKIPPED: {error}", file=sys.stderr)
            failed += [name] if os.environ.get("CI") == "true" else []
        except Exception:
            traceback.print_exc()
            failed.append(name)
        print(f"==> {name} took {time.monotonic() - start:.0f} s", file=sys.stderr)

    _write_output(results, arguments.quick)
    if failed:
        print(f"bench/run: failed: {', '.join(failed)}", file=sys.stderr)
        return 1
    if arguments.update_docs:
        _update_docs(results)
    return 0


if __name__ == "__main__":
    sys.exit(main())
