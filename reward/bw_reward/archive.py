"""The benchmark's submission ZIP."""

import errno
import json
import lzma
import os
import re
import shutil
import stat
import zipfile
import zlib
from pathlib import Path

from blender_server import workspace
from bw_reward.errors import UnusableSubmission
from bw_reward.files import hashes, list_files
from bw_reward.store import json_bytes, replacing
from bw_reward.viewer import BLEND

FORMAT = "blenderworld-submission-v1"
MANIFEST = "submission.json"
MAX_MEMBERS = 100_000
MAX_BYTES = 20 * 2**30
MAX_MANIFEST_BYTES = 16 * 2**20
MAX_DEPTH = 100

_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError, OverflowError)


def pack(folder: Path, task_id: str, target: Path) -> list[str]:
    """Writes a folder as a ZIP with a manifest, and returns the names in it. Links are left out.

    Raises:
        ValueError: If the folder breaks a rule of the format.
    """
    files = {name: path for name, path in list_files(folder).items() if name != MANIFEST}
    files = {name: path for name, path in files.items() if path.resolve() != target.resolve()}
    try:
        files = {os.fsencode(name).decode(): path for name, path in files.items()}
        members = [
            zipfile.ZipInfo.from_file(path, name, strict_timestamps=False) for name, path in files.items()
        ]
        _check_members([*members, zipfile.ZipInfo(MANIFEST)])
    except (UnusableSubmission, UnicodeError) as error:
        raise ValueError(f"{folder} cannot be packed. {error}") from error
    with (
        replacing(target) as partial,
        zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
    ):
        for name, path in files.items():
            archive.write(path, name, compresslevel=1)
        archive.writestr(MANIFEST, json_bytes({"format": FORMAT, "task_id": task_id, "files": hashes(files)}))
    return list(files)


def unpack(source: Path, task_id: str, folder: Path) -> None:
    """Checks a ZIP and extracts it into a new folder.

    Raises:
        UnusableSubmission: If it breaks a rule of the format. Nothing is then left behind.
        OSError: If our own disk fails, which is no fault of the submission's.
    """
    with open(source, "rb") as file:
        folder.mkdir(parents=True)
        try:
            with zipfile.ZipFile(file) as archive:
                _extract(archive, task_id, folder)
        except BaseException as error:
            workspace.remove(folder)
            # bzip2 reports damage without a number, and a bad offset ends in a seek before the start.
            its_own = isinstance(error, OSError) and error.errno in (None, errno.EINVAL, errno.ENAMETOOLONG)
            if its_own or isinstance(error, _DAMAGE):
                reason = getattr(error, "strerror", None) or error
                raise UnusableSubmission(f"{source.name} is not a readable ZIP: {reason}.") from error
            raise


def _extract(archive: zipfile.ZipFile, task_id: str, folder: Path) -> None:
    members = archive.infolist()
    _check_members(members)
    files = {}
    for member in members:
        if not member.is_dir() and member.filename != MANIFEST:
            # Blender reads paths as UTF-8, whatever our locale is.
            path = files[member.filename] = folder / os.fsdecode(member.filename.encode())
            path.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(member) as packed, open(path, "xb") as unpacked:
                shutil.copyfileobj(packed, unpacked)  # It reads no more than the size that was checked.
    if MANIFEST in archive.namelist():
        _check_manifest(archive.read(MANIFEST), task_id, hashes(files))


def _check_members(members: list[zipfile.ZipInfo]) -> None:
    if len(members) > MAX_MEMBERS:
        raise UnusableSubmission(f"It has more than {MAX_MEMBERS} members.")
    if sum(member.file_size for member in members) > MAX_BYTES:
        raise UnusableSubmission(f"It holds more than {MAX_BYTES >> 30} GiB.")
    sizes: dict[str, int] = {}
    seen: set[str] = set()
    folders: set[str] = set()
    for member in members:
        name = member.orig_filename.removesuffix("/")
        steps = name.split("/")
        if re.search(r"[\\\0]|^[A-Za-z]:", name) or {"", ".", ".."} & set(steps) or len(steps) > MAX_DEPTH:
            raise UnusableSubmission(
                f"The path {name[:200]!r} is not a plain relative one with forward slashes."
            )
        if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
            raise UnusableSubmission(f"{name!r} is a link or a special file.")
        if name in seen:
            raise UnusableSubmission(f"{name!r} is in it twice.")
        seen.add(name)
        folders.update("/".join(steps[:count]) for count in range(1, len(steps) + member.is_dir()))
        if not member.is_dir():
            sizes[name] = member.file_size
    if both := folders & sizes.keys():
        raise UnusableSubmission(f"{min(both)!r} is both a file and a folder.")
    if not sizes.get(BLEND):
        nested = next((name for name in sizes if name.lower().endswith(".blend") and name != BLEND), None)
        raise UnusableSubmission(
            f"It has no {BLEND} at its root" + (f", only {nested!r}." if nested else ".")
        )
    if sizes.get(MANIFEST, 0) > MAX_MANIFEST_BYTES:
        raise UnusableSubmission(f"{MANIFEST} is larger than {MAX_MANIFEST_BYTES >> 20} MiB.")


def _check_manifest(content: bytes, task_id: str, found: dict[str, str]) -> None:
    try:
        manifest = json.loads(content)
        declared, listed = (manifest["format"], manifest["task_id"]), dict(manifest["files"])
    except (json.JSONDecodeError, UnicodeError) as error:
        raise UnusableSubmission(f"{MANIFEST} is not JSON: {error}.") from error
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise UnusableSubmission(f"{MANIFEST} must be an object with format, task_id and files.") from error
    if declared != (FORMAT, task_id):
        raise UnusableSubmission(
            f"{MANIFEST} must declare {FORMAT} and {task_id}, not {str(declared)[:200]}."
        )
    for name in (*listed, *found):
        if name not in found:
            raise UnusableSubmission(f"{MANIFEST} lists {name!r}, which is not in the ZIP.")
        if name not in listed:
            raise UnusableSubmission(f"{MANIFEST} does not list {name!r}.")
        if listed[name] != found[name]:
            raise UnusableSubmission(
                f"{MANIFEST} does not match {name!r}, whose SHA-256 in lowercase is {found[name]}."
            )
