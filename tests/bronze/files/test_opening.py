import bz2
import gzip
import io
import lzma
import random
import tarfile
import zipfile
from datetime import datetime

import openpyxl
import pytest
import zstandard

from bronze.files import limits
from bronze.files.limits import UnreadableFileError
from bronze.files.opening import open_texts

TEXT = "café au lait, 5 €\nsecond line\n"


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


@pytest.fixture
def read(tmp_path):
    def texts(content, **options):
        (tmp_path / "f").write_bytes(content)
        found = {}
        for member in open_texts(tmp_path / "f", **options):
            name = member.name.removeprefix(f"{tmp_path}/")
            try:
                found[name] = b"".join(member.chunks()).decode()
            except UnreadableFileError as error:
                found[name] = f"refused: {error.reason}"
        return found

    return texts


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_common_encodings_are_recognised(read, encoding):
    assert read(TEXT.encode(encoding)) == {"f": TEXT}


def test_another_code_page_can_be_named(read):
    assert read("модель\n".encode("cp1251"), encoding="cp1251") == {"f": "модель\n"}


@pytest.mark.parametrize("compress", [gzip.compress, zstandard.compress, bz2.compress, lzma.compress])
def test_compressed_files_are_read_through_every_frame(read, compress):
    assert read(compress(TEXT.encode()) * 2) == {"f": TEXT * 2}


@pytest.mark.parametrize("compress", [gzip.compress, zstandard.compress, lambda data: zipped({"a": data})])
def test_a_download_that_was_cut_short_is_refused(read, compress):
    with pytest.raises(UnreadableFileError, match="cut short"):
        read(compress(TEXT.encode() * 50)[:-12])


@pytest.mark.parametrize("pack", [zipped, tarred, lambda members: gzip.compress(tarred(members))])
def test_a_bad_member_does_not_hide_the_rest_of_an_archive(read, pack):
    members = {
        "noise": random.Random(1).randbytes(4000),
        "broken.gz": gzip.compress(b"text")[:-6],
        "__MACOSX/._a": b"\0\5\26\7",
        "inner.zip": zipped({"a.log": TEXT.encode("utf-16")}),
    }
    found = read(pack(members))
    assert list(found) == ["f!/noise", "f!/broken.gz", "f!/inner.zip!/a.log"]
    assert "binary" in found["f!/noise"]
    assert "cut short" in found["f!/broken.gz"]
    assert found["f!/inner.zip!/a.log"] == TEXT


def test_a_sheet_becomes_csv_with_its_row_numbers(read):
    at = datetime.fromisoformat("2026-01-02T03:04:05")
    content = workbook(runs=[["at", "n", "gpu"], [], [at, 1.5, "A, B"], [None, 2]])
    assert read(content) == {"f": 'at,n,gpu\n\n2026-01-02T03:04:05,1.5,"A, B"\n,2,\n'}


def test_old_mac_line_ends_are_lines_but_progress_bars_are_not(read):
    assert read(b"a\rb\r") == {"f": "a\nb\n"}
    assert read(b"a\n1%\r2%\n") == {"f": "a\n1%\r2%\n"}


def test_an_over_long_line_is_cut_with_a_note_and_the_rest_is_read(read):
    first, long, last = read(b"first\n" + "é ".encode() * limits.MIB + b"\nlast")["f"].split("\n")
    assert (first, last) == ("first", "last")
    assert long.endswith("it is too long]")
    assert len(long.encode()) < limits.MAX_LINE_BYTES + 100


def test_json_on_one_long_line_is_kept_whole(read):
    document = '{"a": "' + "x" * 2 * limits.MIB + '"}'
    assert read(document.encode()) == {"f": document}


def test_a_file_that_expands_too_far_is_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANDED_BYTES", limits.MIB)
    with pytest.raises(UnreadableFileError, match="expands"):
        read(zstandard.compress(b"line\n" * limits.MIB))


def test_a_file_packed_too_deep_is_refused(read):
    content = b"text"
    for _ in range(limits.MAX_ARCHIVE_DEPTH + 1):
        content = gzip.compress(content)
    with pytest.raises(UnreadableFileError, match="layers deep"):
        read(content)


def test_a_zip_whose_expansion_cannot_be_bounded_is_refused(read):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a.log", TEXT)
    with pytest.raises(UnreadableFileError, match="other than deflate"):
        read(buffer.getvalue())


def test_a_member_with_no_name_is_read(read):
    assert read(zipped({zipfile.ZipInfo("a"): TEXT}).replace(b"aPK", b"\0PK").replace(b"\0a", b"\0\0")) == {
        "f!/": TEXT
    }


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UnreadableFileError, match=r"gone\.log: No such file"):
        list(open_texts(tmp_path / "gone.log"))
