import bz2
import gzip
import io
import lzma
import os
import random
import stat
import tarfile
import zipfile

import pytest

from tests.support.builds import entry, link, tar_of
from triage.lib.errors import InputError
from triage.lib.unpacking import zstd
from triage.toolkit.builds import limits
from triage.toolkit.builds.unpacking import unpack

SCRIPT = b"#!/bin/sh\necho hello\n"
PACKERS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": zstd.compress,
}


def zip_of(*entries):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, mode, content in entries:
            info = zipfile.ZipInfo(name)
            info.external_attr = mode << 16
            archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


@pytest.fixture
def unpacked(tmp_path):
    def unpack_content(content, folder="out"):
        (tmp_path / "misnamed.txt").write_bytes(content)
        unpack(tmp_path / "misnamed.txt", tmp_path / folder)
        return tmp_path / folder

    return unpack_content


@pytest.mark.parametrize("packer", PACKERS)
def test_a_tar_keeps_its_links_and_executable_bits(unpacked, packer):
    large = random.Random(1).randbytes(1000) * 3000
    archive = tar_of(
        entry(".", kind=tarfile.DIRTYPE),
        link("./lib/run", "../bin/run"),
        entry("./bin/run", SCRIPT, mode=0o4755),
        entry("./bin/same", kind=tarfile.LNKTYPE, target="./bin/run"),
        entry("./data", large),
    )
    folder = unpacked(PACKERS[packer](archive))
    assert sorted(path.name for path in folder.iterdir()) == ["bin", "data", "lib"]
    assert (folder / "lib/run").read_bytes() == (folder / "bin/same").read_bytes() == SCRIPT
    assert (folder / "bin/run").stat().st_mode & 0o7100 == 0o100
    assert (folder / "data").read_bytes() == large
    assert not os.access(folder / "data", os.X_OK)


def test_a_zip_keeps_them_too_and_a_program_without_a_mode_can_run(unpacked):
    entries = [("a/run", 0o755, b"x"), ("bare", 0o644, SCRIPT), ("text", 0o644, b"words")]
    folder = unpacked(zip_of(*entries, ("short", stat.S_IFLNK, b"a/run")))
    assert [os.access(folder / name, os.X_OK) for name, _, _ in entries] == [True, True, False]
    assert (folder / "short").is_symlink()
    assert (folder / "bare").read_bytes() == SCRIPT


def test_a_bare_executable_is_a_build(unpacked):
    assert os.access(unpacked(SCRIPT) / "misnamed.txt", os.X_OK)
    assert (unpacked(gzip.compress(SCRIPT), "packed") / "misnamed").read_bytes() == SCRIPT


REFUSED = {
    "climbing": (tar_of(entry("a/../../x")), "leads outside"),
    "climbing zip": (zip_of(("../x", 0o644, b"")), "leads outside"),
    "link up": (tar_of(link("a/l", "../../x")), "leads outside"),
    "absolute link": (tar_of(link("l", "/nowhere")), "leads outside"),
    "zip link": (zip_of(("l", stat.S_IFLNK, b"..")), "leads outside"),
    "link in a link": (tar_of(link("a/up", ".."), link("a/up/l", "../..")), "cannot be made"),
    "hard link": (tar_of(entry("l", kind=tarfile.LNKTYPE, target="../misnamed.txt")), "outside"),
    "file as folder": (tar_of(entry("a"), entry("a/b")), "cannot be made"),
    "long name": (tar_of(entry("a" * 300)), "cannot be made"),
    "deep": (tar_of(entry("a/" * 101 + "b")), "100 deep"),
    "pipe": (tar_of(entry("p", kind=tarfile.FIFOTYPE)), "device or a pipe"),
    "huge header": (tar_of(entry("a"), entry("b" * 2_000_000)), "damaged"),
    "cut between entries": (tar_of(entry("a"), entry("b"))[:512], "cut short"),
    "page": (b"<html>Sign in</html>", "neither"),
    "empty": (b"", "neither"),
    **{
        f"cut {name}": (
            pack(tar_of(entry("a", b"x" * 20_000)))[: -9 if name != "plain" else 900],
            "cut short",
        )
        for name, pack in PACKERS.items()
    },
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_archive_is_refused_and_leaves_nothing(unpacked, tmp_path, case):
    content, cause = REFUSED[case]
    with pytest.raises(InputError, match=cause):
        unpacked(content)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["misnamed.txt", "out"]


def test_an_absolute_name_is_refused(unpacked, tmp_path):
    with pytest.raises(InputError, match="leads outside"):
        unpacked(tar_of(entry(str(tmp_path / "x"))))


def test_no_mix_of_links_leads_outside(unpacked):
    rng, accepted = random.Random(8), 0

    def path(parts):
        return "/".join(rng.choices(parts, k=rng.randint(1, 3)))

    for trial in range(300):
        links = [link(path("abc"), path(["a", "b", "..", "."])) for _ in range(3)]
        try:
            folder = unpacked(tar_of(*links), str(trial))
        except InputError:
            continue
        accepted += 1
        for each in folder.rglob("*"):
            assert os.path.commonpath([os.path.realpath(each), folder]) == str(folder)
    assert accepted > 30


@pytest.mark.parametrize("kind", ["tar", "gzip", "zip"])
def test_size_and_entries_are_limited(unpacked, monkeypatch, kind):
    def packed(files):
        if kind == "zip":
            return zip_of(*((name, 0o644, content) for name, content in files))
        archive = tar_of(*(entry(*file) for file in files))
        return gzip.compress(archive) if kind == "gzip" else archive

    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10**6)
    monkeypatch.setattr(limits, "MAX_ENTRIES", 5)
    with pytest.raises(InputError, match="larger than 1 MB"):
        unpacked(packed([(name, bytes(600_000)) for name in "ab"]))
    with pytest.raises(InputError, match="more than 5 entries"):
        unpacked(packed([(name, b"") for name in "abcdef"]))


def test_a_folder_that_holds_something_is_left_alone(unpacked):
    folder = unpacked(SCRIPT)
    with pytest.raises(InputError, match="not empty"):
        unpacked(SCRIPT)
    assert (folder / "misnamed.txt").exists()
