"""Number types, workbooks and conversion lines as other libraries write them."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from transcal_core import InputError, ShiftData, load
from transcal_core.io.datasets import load_each
from transcal_core.io.readers import parsing
from transcal_core.io.readers.sources import Upload


@pytest.mark.parametrize("calculated", [False, True])
def test_formulas_that_were_never_calculated(table, calculated):
    xlsxwriter = pytest.importorskip("xlsxwriter")
    table, content = table[["split", "label", "logit_0", "logit_1", "logit_2"]], io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, table.columns)
        for row, (*values, last) in enumerate(table.itertuples(index=False), 1):
            sheet.write_row(row, 0, values)
            sheet.write_formula(row, 4, f"={last}", value=last if calculated else 0)
    file = Upload("a.xlsx", content.getvalue())
    if calculated:
        assert load(file).target_logits[:, 2].tolist() == list(
            table.logit_2[table.split == "target"]
        )
        return
    with pytest.raises(InputError, match="formulas in column E were never calculated"):
        load(file)


def convert(path):
    torch = pytest.importorskip("torch")
    with pytest.raises(InputError) as refusal:
        load(path)
    line = str(refusal.value).partition("convert it: ")[2]
    exec(line, {"numpy": np, "torch": torch, "PATH": path})
    return "outputs.npz"


def test_the_line_that_converts_a_pt_file(arrays, tmp_path, monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    tensors = {key: torch.tensor(value) for key, value in arrays.items()}
    tensors["target_logits"] = tensors["target_logits"].bfloat16().requires_grad_()
    ids = 2**60 + torch.arange(200)
    torch.save(tensors | {"target_ids": ids, "class_names": ["a", "b", "c"]}, "all.pt")
    data = load(convert("all.pt"))
    assert (data.target_columns.id.tolist(), data.class_names) == (ids.tolist(), ("a", "b", "c"))
    torch.save(tensors["source_val_logits"], "val_logits.pt")
    with np.load(convert("val_logits.pt")) as file:
        np.testing.assert_array_equal(file["val_logits"], arrays["source_val_logits"])


def test_bfloat16_in_memory_and_saved(arrays, tmp_path):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    arrays |= {key: arrays[key].astype(bfloat16) for key in arrays if "labels" not in key}
    np.savez(tmp_path / "a.npz", **arrays)
    for data in (ShiftData.from_arrays(**arrays), load(tmp_path / "a.npz")):
        np.testing.assert_array_equal(data.target_logits, arrays["target_logits"].astype(float))
        assert data.target_features.dtype == np.float32


def test_labels_and_splits_stored_as_binary(table, arrays, same, tmp_path):
    names = ["chat", "émeu", "ours"]
    table = table.rename(columns={f"logit_{at}": f"logit_{n}" for at, n in enumerate(names)})
    table["label"] = [names[label].encode() for label in table.label]
    table["split"] = [split.encode() for split in table.split]
    pq.write_table(pa.Table.from_pandas(table), tmp_path / "a.parquet")
    same(load(tmp_path / "a.parquet"), arrays)


def test_free_text_is_no_header(table, arrays, same):
    text = "the true class label, id and split of y " * 4
    same(load(Upload("a.csv", table.assign(text=text).to_csv(index=False).encode())), arrays)


def test_files_that_are_whole_only_together_are_parsed_once(table, monkeypatch):
    parsed, read_csv = [], parsing.read_csv
    monkeypatch.setattr(parsing, "read_csv", lambda f, c: parsed.append(f.name) or read_csv(f, c))
    files = [
        Upload(f"{split}.csv", rows.drop(columns="split").to_csv(index=False).encode())
        for split, rows in table.groupby("split")
    ]
    (data,) = load_each(files, load)
    assert parsed == [file.name for file in files]
    assert data.digest == load(files).digest
    with pytest.raises(InputError, match="too large"):
        load_each(files, lambda some: load(some, max_gb=2e-5))
