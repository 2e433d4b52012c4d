import subprocess
import sys

import pytest

from triage.lib.decoding import decode
from triage.lib.errors import InputError

NAMES = {
    "cp1251": "Иван Петров,Мария Соколова",
    "koi8-r": "Иван Петров,Мария Соколова",
    "cp1250": "Łukasz Wiśniewski,Małgorzata Dąbrowska",
    "cp1252": "José Muñoz,Inès Lefèvre,Øyvind Sørensen",
    "cp1253": "Γιώργος Παπαδόπουλος,Ελένη Νικολάου",
    "cp1254": "Ayşe Yılmaz,Çağrı Doğan,Işıl Şahin",  # noqa: RUF001
    "cp932": "起動にかかる時間,ファイルの読み込み",
    "gbk": "启动所需的时间,读取文件的速度",
    "cp949": "김민준,이서연,박지훈",
}
FILLER = "parse,12,ms\n" * 100_000


def read(content, encoding=None):
    warnings = []
    return decode(content, encoding, warnings.append), " ".join(warnings)


@pytest.mark.parametrize("before", ["", FILLER, "\x1b[1m"], ids=["short", "late", "coloured"])
@pytest.mark.parametrize("encoding", NAMES)
def test_a_guess_is_announced_by_a_name_that_can_be_given_back(encoding, before):
    text = f"name\n{before}{NAMES[encoding]}\n"
    found, warning = read(text.encode(encoding))
    assert found == text
    label = warning.partition("read as ")[2].partition(".")[0]
    assert read(text.encode(encoding), label) == (text, "")


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
@pytest.mark.parametrize(
    "text", [f"{FILLER}é", "a+AGE- ~{ab~} \x1b(B", "", "a" + "語" * 50_000], ids=range(4)
)
def test_unicode_is_read_without_a_warning(text, encoding):
    assert read(f"# {text}".encode(encoding)) == (f"# {text}", "")


def test_a_named_encoding_does_not_garble_unicode():
    assert read("Иван".encode("utf-16"), "cp1251") == ("Иван", "")
    assert read("Иван".encode(), "cp1251") == ("Иван", "")


@pytest.mark.parametrize(
    "name",
    ["klingon", "base64", "zlib", "rot13", "idna", "unicode_escape", "undefined", "a\0", " "],
)
def test_only_a_text_encoding_may_be_named(name):
    with pytest.raises(InputError, match="is not a known text encoding"):
        read(b"a", name)


@pytest.mark.parametrize("name", ["utf-8", "ascii", "shift_jis", "windows-1252"])
def test_bytes_that_do_not_fit_are_refused_by_line_and_not_quoted(name):
    with pytest.raises(InputError, match="line 100,001 does not fit") as refusal:
        read(FILLER.encode() + b"secret\x81\n", name)
    assert "secret" not in str(refusal.value)


def test_chardet_is_not_imported_for_unicode():
    code = (
        "import sys, triage.lib.commands, triage.lib.decoding as d; "
        "d.decode(b'\\xc3\\xa9', None, print); sys.exit('chardet' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
