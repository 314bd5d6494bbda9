"""Tables as spreadsheets and people write them."""

import re

import numpy as np
import pytest

from tests.support import read_scores
from transcal_core import InputError, load
from transcal_core.io.readers.sources import Upload


def read(text, encoding="utf-8", **options):
    return load(Upload("a.csv", text.encode(encoding)), **options)


@pytest.fixture
def text(inputs):
    return (inputs / "clean.csv").read_text()


SPELLINGS = {
    "old mac line ends": lambda t: t.replace("\n", "\r"),
    "tabs and decimal commas": lambda t: t.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": lambda t: re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', t),
    "sep line": lambda t: "sep=;\n" + t.replace(",", ";"),
    "padded titles": lambda t: "Scores, 2024,,,,,,,\nModel,v2,,,,,,,\n,,,,,,,,\n" + t,
    "spaces": lambda t: t.replace(",", " , "),
    "margins": lambda t: "".join(f",{line},,\n" for line in t.splitlines()),
    "true minus": lambda t: t.replace("-", "−"),
    "comment header": lambda t: "# " + t,
    "comments and a footer": lambda t: t.replace("\n", "\n# note\n", 3) + "\nExported today\n",
    "repeated header": lambda t: t.replace("\ntarget", "\n" + t.split()[0] + "\ntarget", 1),
    "no last line end": str.rstrip,
    "capitals": str.upper,
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_spellings(text, arrays, same, name):
    data = read(SPELLINGS[name](text))
    same(data, arrays)
    assert data.target_columns is None


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ("Äpfel", "crème", "niño")),
        ("cp1252", ("não", "ação", "5 €")),
        ("cp1251", ("кошка", "собака", "лошадь")),
        ("cp932", ("ねこ", "いぬ", "ライオン")),
        ("utf-16-be", ("猫", "NA", "=1+1")),
        ("utf-32", ("None", "a,b", 'say "x"')),
    ],
)
def test_encodings_and_names(table, arrays, same, encoding, names):
    table["label"] = np.array(names)[table.label]
    table = table.rename(columns={f"logit_{at}": f"logit_{name}" for at, name in enumerate(names)})
    data = read(table.to_csv(index=False), encoding)
    same(data, arrays)
    assert data.class_names == names


def scores(*rows, separator=";"):
    lines = [separator.join(row) for row in (("logit_0", "logit_1"), *rows)]
    return read_scores(Upload("a.csv", "\n".join(lines).encode())).logits.tolist()


def test_a_comma_is_read_as_the_numbers_around_it_show():
    assert scores(("1,234", "0,5"), separator="\t") == [[1.234, 0.5]]
    assert scores(("1,234", "2,000.5"), separator="\t") == [[1234, 2000.5]]
    assert scores(("1.234,5", "2.000"), ("1 000,5", "(3,5)")) == [[1234.5, 2000], [1000.5, -3.5]]
    for row, separator in ((("1,234", "5"), "\t"), (("1.234", "0,5"), ";")):
        with pytest.raises(InputError, match=r"line 2, column 'logit_0'.*decimals or thousands"):
            scores(row, separator=separator)


def test_line_numbers_count_titles_blank_lines_and_line_breaks_in_cells():
    text = 'Title\n\nsplit,label,logit,note\nval,0,-1,"two\nlines"\n\nval,1,oops,\ntest,,2,\n'
    with pytest.raises(InputError, match="line 7, column 'logit': 'oops' is not a number"):
        read(text)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda t: t + "target,1,1,2,3,4,5,6,7,8\n", "line 472 has 10 cells"),
        (lambda t: t + "target,1,1.5", "line 472 .*cut short"),
        (lambda t: t + 'target,"1,1,2,3,4,5,6,7\n', "line 472: a quote"),
        (lambda t: t + "Total,,1,2,3,4,5,6,7\n", "line 472: the split 'total'"),
        (lambda t: t.replace("logit_2", "logit_1"), "'1' appears twice"),
        (lambda t: t.split("\n", 1)[1], "no header row"),
    ],
)
def test_refusals(text, spoil, words):
    with pytest.raises(InputError, match=words):
        read(spoil(text))


@pytest.mark.parametrize("first", ["#DIV/0!,2.5,3.5", "nan,nan,nan", "#N/A,,"])
def test_a_bad_first_row_is_not_taken_for_a_title(first):
    with pytest.raises(InputError, match="line 1, column"):
        read_scores(Upload("a.csv", f"{first}\n1.5,2.5,3.5\n4.5,5.5,6.5\n".encode()))


def test_a_skipped_row_of_blank_cells_is_reported():
    found = read_scores(Upload("a.csv", b"logit_0,logit_1\n1,2\n,\n3,4\n,\n"))
    assert "(line 3)" in found.notices[0].message


def test_a_row_of_totals_is_not_an_example():
    with pytest.raises(InputError, match=r"line 4: .*'Total'"):
        read_scores(Upload("a.csv", b"id,logit_0,logit_1\na,1,2\nb,3,4\nTotal,4,6\n"))


def test_a_blank_line_in_a_label_file_is_an_unknown_label():
    files = {
        "val_logits.csv": b"1,-2\n-3,4\n",
        "val_labels.csv": b"0\n1\n",
        "test_logits.csv": b"1,-2\n-3,4\n5,6\n",
        "test_labels.csv": b"label\n0\n\n1\n\n",
    }
    data = load([Upload(*file) for file in files.items()])
    assert data.target_labels.tolist() == [0, -1, 1]


@pytest.mark.parametrize("name", ["Sume 👨‍🔬 ✅", "笆狂捣卡", "78 ℃", "✅", "Тапу", "é"])
@pytest.mark.parametrize("rows", [3, 30, 120])
def test_one_rare_word_of_utf8_is_never_read_as_another_encoding(name, rows):
    lines = ["prob_cat,prob_dog,note", f"0.6,0.4,{name}", *["0.623,0.377,cat"] * rows]
    found = read_scores(Upload("a.csv", "\n".join(lines).encode()))
    assert "encoding-assumed" not in {notice.code for notice in found.notices}
