"""Unicode is read in silence. Any other text is read as told, or with a warning."""

import bs4.dammit
import numpy as np
import pandas as pd
import pyreadstat
import pytest

from ordlib import OrdlibWarning, read_table


@pytest.mark.parametrize(
    ("cell", "value", "shown"),
    [
        ("Hämeenkyrö ja Pyhtää", "Hämeenkyrö ja Pyhtää", "Hämeenkyrö"),
        ("Ääää", "Ääää", "Ääää"),
        ("£10.50", 10.5, "£10"),
        ("£1–£5", "£1–£5", "£1–£5"),
        ("20°", "20°", "20°"),
        ("€5 à côté", "€5 à côté", "côté"),
    ],
)
def test_windows_1252_is_read_and_a_word_is_shown(read, cell, value, shown):
    raw = ("id,a\n" + f"1,{cell}\n" * 30).encode("cp1252")
    with pytest.warns(OrdlibWarning, match=f"as Windows-1252, which gives '{shown}'.*encoding="):
        assert read(raw)["a"].tolist() == [value] * 30
    assert read(raw, encoding="windows-1252")["a"].tolist() == [value] * 30


@pytest.mark.parametrize(("word", "encoding"), [("dobře", "cp1250"), ("да", "cp1251")])
def test_another_code_page_is_never_read_in_silence(read, monkeypatch, word, encoding):
    monkeypatch.setattr(bs4.dammit.EncodingDetector, "find_declared_encoding", pytest.fail)
    raw = ("id,a\n" + "1,plain\n" * 20_000 + f"2,{word}\n").encode(encoding)
    with pytest.warns(OrdlibWarning, match="as Windows-1252.*encoding="):
        read(raw)
    assert read(raw, encoding=encoding)["a"].iloc[-1] == word
    with pytest.raises(ValueError, match="not text in utf-8.*encoding="):
        read(raw, encoding="utf-8")


@pytest.mark.parametrize("end", ["", "\x1a", "\0", "\0" * 500])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_a_tiny_file_of_unicode_with_any_ending(read, encoding, end):
    assert read(f"a\né{end}".encode(encoding)).to_dict("list") == {"a": ["é"]}


def test_noise_without_a_nul_is_refused(read):
    with pytest.raises(ValueError, match="neither UTF-8 nor Windows-1252"):
        read(np.random.default_rng(0).integers(1, 256, 500, np.uint8).tobytes())


def test_a_portable_file_of_spss_is_named(tmp_path):
    pyreadstat.write_por(pd.DataFrame({"y": np.arange(50.0)}), tmp_path / "t.por")
    with pytest.raises(ValueError, match="SPSS portable"):
        read_table(tmp_path / "t.por")


@pytest.mark.parametrize("detected", [None, "cp1250", "latin-1", "utf-16le"])
def test_no_installed_detector_decides_and_no_byte_is_replaced(read, monkeypatch, detected):
    monkeypatch.setattr(bs4.dammit, "_chardet_dammit", lambda raw: detected)
    raw = "id,a\n1,chuť\n".encode("cp1250")
    with pytest.raises(ValueError, match="neither UTF-8 nor Windows-1252.*encoding="):
        read(raw)
    assert read(raw, encoding="cp1250")["a"].tolist() == ["chuť"]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_without_its_mark_must_be_declared(read, encoding):
    raw = "id,a\n1,é\n".encode(encoding)
    with pytest.raises(ValueError, match=f"NUL bytes.*encoding=.*{encoding}"):
        read(raw)
    assert read(raw, encoding=encoding)["a"].tolist() == ["é"]


@pytest.mark.parametrize("start", ["", "% Weather\n%\n\n"])
def test_arff_is_named(read, start):
    with pytest.raises(ValueError, match="Weka's ARFF"):
        read(f"{start}@RELATION weather\n@attribute y {{low,high}}\n@data\nlow\nhigh\n")
