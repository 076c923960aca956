import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.io import savemat

from oddkit import InputError
from oddkit.data import load_file
from oddkit.tables import ReadOptions

X = np.random.default_rng(0).normal(size=(12, 3)).round(4)
Y = np.array([0] * 9 + [1] * 3)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"]).assign(label=Y)


def arff_text():
    head = "% A comment\n@RELATION 'x'\n\n" + "".join(f"@ATTRIBUTE 'att{n}' real\n" for n in "123")
    head += "@ATTRIBUTE 'id' real\n@ATTRIBUTE 'outlier' {'yes','no'}\n\n@DATA\n"
    rows = [f"{a},{b},{c},{n}.0,'{'yes' if Y[n] else 'no'}'\n" for n, (a, b, c) in enumerate(X)]
    return head + "".join(rows)


def write_v73(path, **datasets):
    with pytest.importorskip("h5py").File(path, "w", userblock_size=512) as file:
        file.update(datasets)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


WRITERS = {
    "plain.npz": lambda path: np.savez(path, X=X, y=Y),
    "packed.npz": lambda path: np.savez_compressed(path, x=np.asfortranarray(X), y=Y[:, None] > 0),
    "joined.npy": lambda path: np.save(path, np.column_stack([X, Y])),
    "odds.mat": lambda path: savemat(path, {"X": X, "y": Y[:, None] * 1.0}, do_compression=True),
    "sparse.mat": lambda path: savemat(path, {"X": sparse.csc_matrix(X), "y": Y}),
    "hdf5.mat": lambda path: write_v73(path, X=X.T, y=Y[None] * 1.0),
    "dami.arff": lambda path: path.write_text(arff_text()),
    "windows.arff": lambda path: path.write_text(arff_text(), "utf-8-sig", newline="\r\n"),
    "comma.csv": lambda path: FRAME.to_csv(path, index=False),
    "german.CSV": lambda path: FRAME.to_csv(path, index=False, sep=";", decimal=","),
    "sheet.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "columns.parquet": FRAME.to_parquet,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_data(tmp_path, name):
    WRITERS[name](tmp_path / name)
    dataset = load_file(tmp_path / name)
    assert dataset.name == name.partition(".")[0]
    np.testing.assert_array_equal(dataset.X, X)
    np.testing.assert_array_equal(dataset.y, Y)


@pytest.mark.parametrize("name", [name for name in WRITERS if name.endswith(("npz", "npy", "mat"))])
@given(kept=st.floats(0, 0.95))
def test_a_cut_off_file_is_refused_by_name(tmp_path_factory, name, kept):
    path = tmp_path_factory.mktemp("cut") / name
    WRITERS[name](path)
    content = path.read_bytes()
    path.write_bytes(content[: int(kept * len(content))])
    with pytest.raises(InputError, match=name):
        load_file(path)


def load_labels(tmp_path, normal, anomalous, column="fraud", **options):
    labels = [anomalous if flag else normal for flag in Y]
    FRAME.drop(columns="label").assign(fraud=labels).to_csv(tmp_path / "t.csv", index=False)
    return load_file(tmp_path / "t.csv", label=column, **options)


@pytest.mark.parametrize(
    ("normal", "anomalous", "anomaly"),
    [
        ("0.0", "1.0", None),
        ("FALSE", "TRUE", None),
        ("No", "yes ", None),
        ("normal", "Anomaly", None),
        ("inlier", "outlier", None),
        (1, -1, -1),
        (1, 0, 0),
        (2, 4, "4"),
        ("yes", "no", "no"),
        ("true", "false", False),
        ("B", "M", ["M"]),
    ],
)
def test_label_spellings(tmp_path, normal, anomalous, anomaly):
    dataset = load_labels(tmp_path, normal, anomalous, anomaly=anomaly)
    np.testing.assert_array_equal(dataset.y, Y)
    assert list(dataset.X) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("normal", "anomalous", "options", "cause"),
    [
        (0, 1, {"column": "froud"}, "no column 'froud'. Did you mean 'fraud'"),
        (0, 1, {"column": None}, "Say which column"),
        (0, 1, {"drop": ["zzz"]}, "no column 'zzz'"),
        (0, 0, {}, "only one class"),
        (1, -1, {}, "does not say which value is the anomaly"),
        ("cat", "dog", {}, "'cat', 'dog', which does not say"),
        (1, 0, {}, "75% of the rows"),
        (0, "", {}, "missing in 3 of the rows, first at line 11"),
        ("B", "M", {"anomaly": "X"}, "never holds 'X'"),
        ("B", "M", {"anomaly": ["B", "M"]}, "no value left"),
    ],
)
def test_unclear_labels_are_refused(tmp_path, normal, anomalous, options, cause):
    with pytest.raises(InputError, match=f"t.csv: .*{cause}"):
        load_labels(tmp_path, normal, anomalous, **options)


def test_columns_are_dropped_and_reading_options_passed_on(tmp_path):
    FRAME.to_csv(tmp_path / "t.csv", index=False, header=False)
    dataset = load_file(tmp_path / "t.csv", label=-1, drop=[0], options=ReadOptions(header_row=0))
    np.testing.assert_array_equal(dataset.X, X[:, 1:])


def test_npy_labels_come_from_any_column_or_a_second_file(tmp_path):
    np.save(tmp_path / "first.npy", np.column_stack([Y, X]))
    np.save(tmp_path / "X.npy", X)
    np.save(tmp_path / "y.npy", Y)
    for name, label in [("first.npy", 0), ("X.npy", "y.npy")]:
        dataset = load_file(tmp_path / name, label=label)
        np.testing.assert_array_equal(dataset.X, X)
        np.testing.assert_array_equal(dataset.y, Y)
    with pytest.raises(InputError, match="choose another with `label:`"):
        load_file(tmp_path / "X.npy")


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"data": X, "y": Y}, "no array 'X', only 'data', 'y'"),
        ({"X": X, "y": Y[1:]}, r"12 rows, but the labels have shape \(11,\)"),
        ({"X": np.where(X[4, 2] == X, np.nan, X), "y": Y}, r"X\[4, 2\] is nan"),
        ({"X": X * 1j, "y": Y}, "real numbers"),
        ({"X": X, "y": X}, "one column"),
    ],
)
def test_wrong_arrays_are_refused(tmp_path, arrays, cause):
    np.savez(tmp_path / "t.npz", **arrays)
    with pytest.raises(InputError, match=cause):
        load_file(tmp_path / "t.npz")


def test_pickles_are_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.savez(tmp_path / "t.npz", X=np.array([Trap()]), y=Y)
    np.save(tmp_path / "t.npy", np.array([Trap()]))
    for name in ("t.npz", "t.npy"):
        with pytest.raises(InputError, match="Python objects"):
            load_file(tmp_path / name)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("shape", "cause"), [((10**7, 8), "expand"), ((10**6, 10**6), "limit")])
def test_a_huge_array_is_refused_from_its_header(tmp_path, shape, cause):
    header = io.BytesIO()
    description = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, description)
    with zipfile.ZipFile(tmp_path / "t.npz", "w") as archive:
        archive.writestr("X.npy", header.getvalue())
        archive.writestr("y.npy", header.getvalue())
    with pytest.raises(InputError, match=cause):
        load_file(tmp_path / "t.npz")


def test_a_matlab_file_that_expands_hugely_is_refused(tmp_path):
    savemat(tmp_path / "t.mat", {"X": np.zeros((10**6, 40), "u1"), "y": Y}, do_compression=True)
    with pytest.raises(InputError, match="expand"):
        load_file(tmp_path / "t.mat")


def test_a_matlab_file_cannot_point_at_another(tmp_path):
    write_v73(tmp_path / "other.mat", X=X.T)
    link = pytest.importorskip("h5py").ExternalLink(str(tmp_path / "other.mat"), "X")
    write_v73(tmp_path / "t.mat", X=link, y=Y)
    with pytest.raises(InputError, match="stored in this file"):
        load_file(tmp_path / "t.mat")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (",2.0,'no'", "", "line 13: .*values"),
        (",2.0,'no'", ",2.0,'no',5", "line 13: .*values"),
        (",2.0,'no'", ",2.0,'maybe'", "'maybe', 'no', 'yes', which does not say"),
        (",2.0,", ",two,", "line 13: .*two"),
        (",2.0,'no'", ",2.0,?", "missing in 1 of the rows, first at line 13"),
        ("@DATA", "", "@DATA"),
    ],
)
def test_arff_faults_name_their_line(tmp_path, old, new, cause):
    (tmp_path / "t.arff").write_text(arff_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        load_file(tmp_path / "t.arff")


def test_arff_text_and_gaps_are_kept_for_the_preparation(tmp_path):
    (tmp_path / "t.arff").write_text(
        "@relation r\n@attribute size numeric\n@attribute town {Köln, 'New York'}\n"
        "@attribute remark string\n@attribute outlier {no, yes}\n@data\n"
        "1, Köln, plain, no\n% A comment\n?, 'New York', 'a, b', no\n3, ?, x, yes\n",
        encoding="utf-8",
    )
    frame = load_file(tmp_path / "t.arff").X
    assert frame.fillna({"size": -1, "town": "gap"}).to_numpy().tolist() == [
        [1, "Köln", "plain"],
        [-1, "New York", "a, b"],
        [3, "gap", "x"],
    ]
