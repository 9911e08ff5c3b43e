"""Changing files under a running program."""

import shutil
import tempfile
from pathlib import Path


def _bytes(content):
    if isinstance(content, Path):
        return content.read_bytes()
    return content.encode() if isinstance(content, str) else content


def replace_file(path, content):
    """Writes `path` by a rename, so that no reader sees half of it. Returns `path`."""
    draft = path.with_name(f".{path.name}.new")
    draft.write_bytes(_bytes(content))
    draft.replace(path)
    return path


class Volume:
    """A folder that changes as a mounted Secret does: all files at once, by swapping a symlink.

    `files` maps a name to text, bytes or the Path of a file to copy. `volume / name` is its path.
    """

    def __init__(self, folder, files):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self._version = None
        self.swap(files)

    def __truediv__(self, name):
        return self.folder / name

    def swap(self, files):
        version = Path(tempfile.mkdtemp(prefix="..", dir=self.folder))
        for name, content in files.items():
            (version / name).write_bytes(_bytes(content))
        (self / "..data_tmp").symlink_to(version.name)
        (self / "..data_tmp").replace(self / "..data")
        for name in files:
            if not (self / name).is_symlink():
                (self / name).symlink_to(f"..data/{name}")
        if self._version:
            shutil.rmtree(self._version)
        self._version = version
