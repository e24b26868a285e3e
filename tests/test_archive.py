import errno
import hashlib
import io
import json
import os
import stat
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bw_reward import UnusableSubmission, archive
from bw_reward.files import list_files
from judging import command

pytestmark = pytest.mark.filterwarnings("ignore:Duplicate name")

BLEND = ("final.blend", b"BLENDER")
SUM = hashlib.sha256(b"BLENDER").hexdigest()


def zipped(*members, compression=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as written:
        for name, content, *mode in members:
            member = zipfile.ZipInfo()
            member.filename, member.external_attr = name, (mode or [0o644])[0] << 16
            written.writestr(member, content, compression)
    return file.getvalue()


def manifest(**changes):
    fields = {"format": "blenderworld-submission-v1", "task_id": "bw_0001", "files": {"final.blend": SUM}}
    return "submission.json", json.dumps(fields | changes)


def unpacked(content):
    """What a ZIP unpacks to. Whether or not it is refused, nothing else may be written."""
    with tempfile.TemporaryDirectory() as scratch:
        source, folder = Path(scratch, "in.zip"), Path(scratch, "deep/out")
        source.write_bytes(content)
        files = {}
        try:
            archive.unpack(source, "bw_0001", folder)
            files = {name: path.read_bytes() for name, path in list_files(folder).items()}
            return files
        finally:
            assert set(list_files(Path(scratch))) == {"in.zip", *(f"deep/out/{name}" for name in files)}


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ([], "no final.blend"),
        ([("final.blend", b"")], "no final.blend"),
        ([("wrap/final.blend", b"x")], "only 'wrap/final.blend'"),
        ([BLEND, ("/abs.txt", b"")], "plain relative"),
        ([BLEND, ("C:/x.txt", b"")], "plain relative"),
        ([BLEND, ("../x.txt", b"")], "plain relative"),
        ([BLEND, ("a\\b.txt", b"")], "plain relative"),
        ([BLEND, ("a\0b.txt", b"")], "plain relative"),
        ([BLEND, ("a/" * 101 + "b", b"")], "plain relative"),
        ([BLEND, ("a" * 300, b"")], "too long"),
        ([BLEND, BLEND], "twice"),
        ([BLEND, ("link", b"final.blend", stat.S_IFLNK)], "link or a special"),
        ([BLEND, ("pipe", b"", stat.S_IFIFO)], "link or a special"),
        ([BLEND, ("a", b""), ("a/b", b"")], "both a file and a folder"),
        ([BLEND, manifest(task_id="bw_0002")], "must declare"),
        ([BLEND, manifest(format="other")], "must declare"),
        ([BLEND, manifest(files={"final.blend": SUM.upper()})], "in lowercase is"),
        ([BLEND, manifest(files={"final.blend": SUM, "gone.png": None})], "gone.png"),
        ([BLEND, manifest(), ("extra.png", b"")], "extra.png"),
        ([BLEND, ("submission.json", b"[")], "not JSON.*line 1"),
        ([BLEND, ("submission.json", b"{}")], "must be an object with"),
        ([BLEND, ("submission.json", b" " * (2**24 + 1))], "larger than 16 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_rule_of_the_format(members, message):
    with pytest.raises(UnusableSubmission, match=message):
        unpacked(zipped(*members))


def test_too_many_members_are_refused():
    with pytest.raises(UnusableSubmission, match="more than 100000 members"):
        unpacked(zipped(BLEND, *((str(n), b"") for n in range(100_000))))


def test_too_many_bytes_are_refused_by_their_declared_size():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as written:
        written.writestr(*BLEND)
        written.filelist[0].file_size = 20 * 2**30 + 1
    with pytest.raises(UnusableSubmission, match="more than 20 GiB"):
        unpacked(file.getvalue())


def test_a_full_disk_is_not_the_submissions_fault(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("shutil.copyfileobj", full)
    with pytest.raises(OSError, match="No space"):
        unpacked(zipped(BLEND))


def test_folders_and_a_manifest_with_a_bom_are_accepted():
    content = zipped(BLEND, ("textures/", b""), ("submission.json", manifest()[1].encode("utf-8-sig")))
    assert unpacked(content) == dict([BLEND])


@given(
    st.sampled_from([0, 8, 12, 14]), st.lists(st.tuples(st.integers(0, 999), st.integers(0, 255)), max_size=4)
)
def test_a_damaged_zip_is_refused_or_whole(compression, damage):
    content = bytearray(zipped(BLEND, ("a/b.txt", b"text" * 9), compression=compression))
    for place, value in damage:
        content[place % len(content)] = value
    try:
        assert unpacked(content)["final.blend"] == b"BLENDER"
    except UnusableSubmission:
        assert damage


@given(st.lists(st.text("ab./\\:C", min_size=1, max_size=6), max_size=3))
def test_no_name_leads_out_of_the_folder(names):
    try:
        files = unpacked(zipped(BLEND, *((name, b"") for name in names)))
    except UnusableSubmission:
        assert names
    else:
        assert set(files) == {"final.blend", *(name for name in names if not name.endswith("/"))}


def test_pack_writes_what_unpack_accepts_and_overwrites_nothing(tmp_path):
    work, files = tmp_path / "work", dict([BLEND, ("outputs/渲染.png", b"png")])
    (work / "outputs").mkdir(parents=True)
    for name, content in files.items():
        (work / name).write_bytes(content)
    (tmp_path / "private").write_text("not to be packed")
    (work / "link").symlink_to(tmp_path / "private")
    arguments = "pack", work, "--task-id", "bw_0001", "--output", work
    assert "Packed 2 files" in command(*arguments).output
    with pytest.raises(ValueError, match="--force"):
        command(*arguments)
    command(*arguments, "--force")
    assert unpacked((work / "bw_0001.zip").read_bytes()) == files
    listed = json.loads(zipfile.ZipFile(work / "bw_0001.zip").read("submission.json"))
    assert listed["files"]["final.blend"] == SUM
    with pytest.raises(ValueError, match=r"no final\.blend"):
        command("pack", work / "outputs", "--task-id", "bw_0002", "--output", tmp_path)


def test_names_survive_a_locale_that_cannot_spell_them(tmp_path):
    (tmp_path / "work").mkdir()
    for name in ("final.blend", "木纹.png"):
        (tmp_path / "work" / name).write_text("x")
    script = "from pathlib import Path as P; from bw_reward.archive import *\n"
    script += "pack(P('work'), 'bw_0001', P('a.zip')); unpack(P('a.zip'), 'bw_0001', P('back'))"
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=ascii_only, check=True)
    assert "木纹.png" in zipfile.ZipFile(tmp_path / "a.zip").namelist()
    assert (tmp_path / "back" / "木纹.png").read_text() == "x"
