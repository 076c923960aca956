import io
import json
import pickle
import struct
import subprocess
import sys
import warnings
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import oddkit
import warm_python
from oddkit import InputError
from oddkit.models import archive

CLAIMS = Path(__file__).parents[2] / "examples" / "claims.csv"
BUILT_IN = [name for name in oddkit.names() if not name.startswith("pyod.")]
X, NEW = np.split(np.random.default_rng(0).normal(size=(150, 4)), [120])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.oddkit"


@pytest.fixture
def saved(path):
    oddkit.save(oddkit.create("knn").fit(X), path)
    return path


def members(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def rewrite(path, replaced):
    contents = members(path) | replaced
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in contents.items():
            file.writestr(name, content)


def edit_manifest(path, change):
    manifest = json.loads(members(path)["model.json"])
    change(manifest)
    rewrite(path, {"model.json": json.dumps(manifest)})


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_bare_detector_comes_back_the_same(path, name):
    detector = oddkit.create(name, contamination=0.05).fit(X)
    oddkit.save(detector, path)
    loaded = oddkit.load(path)
    assert (type(loaded), repr(loaded)) == (type(detector), repr(detector))
    np.testing.assert_array_equal(loaded.outlier_score(NEW), detector.outlier_score(NEW))
    np.testing.assert_array_equal(loaded.predict(X), detector.predict(X))


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_model_scores_next_months_table_as_before_saving(path, name):
    table = pd.read_csv(CLAIMS)
    ranking = oddkit.score(table[:200], name, save=path, top=0)
    later = table[500:].assign(region=["Mars", None, *table.region[502:]])
    shuffled = later[later.columns[::-1]].drop(columns="claim_id").assign(remark="new")
    loaded = oddkit.load(path)
    np.testing.assert_array_equal(
        loaded.outlier_score(shuffled), ranking.model.outlier_score(later)
    )
    np.testing.assert_array_equal(loaded.outlier_score(table[:200]), ranking.scores)


def test_a_saved_model_gives_the_same_reasons_and_says_what_it_holds(path):
    first = oddkit.score(CLAIMS, save=path)
    assert "but no whole row" in first.notes[-1] and "region (4)" in first.notes[-1]
    again = oddkit.score(CLAIMS, model=path).frame
    again["reason"] = again.reason.str.replace("training rows with", "rows with")
    pd.testing.assert_frame_equal(again, first.frame)
    with pytest.raises(InputError, match=r"lacks 1 column.*'parts'"):
        oddkit.score(pd.read_csv(CLAIMS).drop(columns="parts"), model=path)


def test_next_months_file_is_read_as_the_first_was(tmp_path, path):
    days = [f"{day:02}/02/2024" for day in range(1, 29)] * 2
    lines = [f"{day};{1000 + 7 * n:,}.5".replace(",", "_") for n, day in enumerate(days)]
    first = "\n".join(lines).replace(".", ",").replace("_", ".")
    (tmp_path / "first.csv").write_text(f"day;amount\n{first}")
    (tmp_path / "next.csv").write_text("amount;day\n1.200;03/02/2024\n")
    oddkit.score(tmp_path / "first.csv", "knn", save=path)
    row = oddkit.score(tmp_path / "next.csv", model=path).top.iloc[0]
    assert (row.amount, row.day) == (1200, pd.Timestamp("2024-02-03"))


@pytest.mark.parametrize("names", [list("abcd"), [3, 2, 1, 0]])
def test_a_bare_detector_still_matches_columns_by_name(path, names):
    detector = oddkit.create("knn", n_neighbors=np.int64(5)).fit(pd.DataFrame(X, columns=names))
    oddkit.save(detector, path)
    reordered = pd.DataFrame(NEW, columns=names)[names[::-1]]
    expected = detector.outlier_score(NEW)
    np.testing.assert_array_equal(oddkit.load(path).outlier_score(reordered), expected)
    np.testing.assert_array_equal(oddkit.score(reordered, model=path).scores, expected)


@pytest.mark.parametrize("name", ["ecod", "audit"])
@pytest.mark.parametrize(
    "wrap", [np.asarray, lambda rows: pd.DataFrame(rows, columns=list("abcd"))]
)
def test_a_bare_detector_with_no_rows_in_its_file_scores_a_table(path, name, wrap):
    detector = oddkit.create(name).fit(wrap(X))
    oddkit.save(detector, path)
    ranking = oddkit.score(wrap(NEW), model=path, top=2)
    np.testing.assert_array_equal(ranking.scores, detector.outlier_score(wrap(NEW)))


@pytest.mark.parametrize("name", ["knn", "iforest", "audit"])
def test_a_bare_detector_compares_later_rows_with_its_training_rows(path, name):
    oddkit.save(oddkit.create(name).fit(X), path)
    oddkit.save(oddkit.load(path), path)
    later = pd.DataFrame(NEW + np.array([0, 30, 0, 0]), columns=list("wxyz"))
    ranking = oddkit.score(later, model=path, fail_above=0.5)
    assert not ranking.gate.passed
    assert ranking.findings.kind[0] == "shift"
    assert "in the training rows it is mostly -" in ranking.findings.reason[0]


def test_a_detector_fitted_on_an_array_takes_columns_by_position(saved):
    table = pd.DataFrame(NEW, columns=list("wxyz"))
    scores = oddkit.load(saved).outlier_score(NEW)
    np.testing.assert_array_equal(oddkit.score(table, model=saved).scores, scores)
    with pytest.raises(InputError, match="takes 4 unnamed columns"):
        oddkit.score(table.assign(more=1.5), model=saved)


def test_the_scaffolded_plugin_round_trips_and_is_named_when_missing(tmp_path, path):
    (plugin,) = oddkit.new_plugin("outsider", tmp_path).rglob("oddkit_outsider.py")

    def score(*options):
        command = [*warm_python.PYTHON, "-c", "from oddkit.cli.main import main; main()", "score"]
        return subprocess.run([*command, CLAIMS, *options], capture_output=True, text=True)

    first = score("--plugin", plugin, "--detector", "outsider", "--save", path)
    assert "amount 9,800; " in first.stdout
    assert "amount 9,800; " in score("--plugin", plugin, "--model", path).stdout
    with pytest.raises(InputError, match="'outsider', which is not installed"):
        oddkit.load(path)


@pytest.mark.parametrize("method", ["learn", "score_rows"])
def test_a_changed_detector_never_loads_silently(saved, monkeypatch, method):
    knn = oddkit.get("knn")
    if method == "learn":  # Only a model that has no state calls it.
        with mock.patch("oddkit.models.stored_detector._whole_state", return_value={}):
            oddkit.save(oddkit.load(saved), saved)
    before = getattr(knn, method)
    monkeypatch.setattr(knn, method, lambda self, rows: before(self, rows) * (1 + 1e-6))
    with pytest.raises(InputError, match=r"'knn' has changed.*--allow-changed"):
        oddkit.load(saved)
    with pytest.warns(UserWarning, match="'knn' has changed"):
        assert oddkit.load(saved, allow_changed=True).n_features_in_ == 4


@pytest.mark.parametrize("name", ["knn", "ecod"])
def test_a_revised_detector_loads_with_one_warning(path, monkeypatch, name):
    oddkit.save(oddkit.create(name).fit(X), path)
    changed, before = oddkit.get(name), oddkit.get(name).score_rows
    monkeypatch.setattr(changed, "score_rows", lambda self, rows: 2 * before(self, rows))
    with pytest.raises(InputError, match="has changed"):
        oddkit.load(path)
    monkeypatch.setattr(changed, "revision", changed.revision + 1)
    with pytest.warns(UserWarning, match="has been revised") as caught:
        oddkit.save(oddkit.load(path), path)
    assert len(caught) == 1
    with warnings.catch_warnings(action="error"):
        oddkit.load(path)


def test_a_neighbour_detector_whose_state_no_longer_fits_is_fitted_again(path):
    oddkit.save(fitted := oddkit.create("lof").fit(X), path)
    edit_manifest(path, lambda file: file["detector"]["$detector"]["state"]["own"].pop("density_"))
    np.testing.assert_array_equal(oddkit.load(path).outlier_score(NEW), fitted.outlier_score(NEW))


def test_another_processors_rounding_refuses_nothing(saved, monkeypatch):
    knn, before = oddkit.get("knn"), oddkit.get("knn").learn
    monkeypatch.setattr(knn, "learn", lambda self, rows: before(self, rows) * (1 + 2e-8))
    with warnings.catch_warnings(action="error"):
        assert oddkit.load(saved).n_features_in_ == 4


def test_a_refusal_names_the_library_that_has_changed(saved, monkeypatch):
    edit_manifest(
        saved, lambda file: file["detector"]["$detector"]["libraries"].update(numpy="1.0")
    )
    monkeypatch.setattr(oddkit.get("knn"), "score_rows", lambda self, rows: rows[:, 0])
    with pytest.raises(InputError, match=r"numpy 1\.0 \(now 2"):
        oddkit.load(saved)


@pytest.mark.parametrize("name", ["auto", "ecod"])
def test_a_state_is_loaded_with_no_fit_and_no_table_of_rows(path, monkeypatch, name):
    rows = np.random.default_rng(1).normal(size=(3000, 4))
    fitted = oddkit.create(name).fit(rows)
    oddkit.save(fitted, path)
    monkeypatch.setattr(type(fitted), "learn", lambda *_: pytest.fail("It was fitted again."))
    np.testing.assert_array_equal(oddkit.load(path).outlier_score(NEW), fitted.outlier_score(NEW))
    assert not any(row.tobytes() in path.read_bytes() for row in rows[:50])


@pytest.mark.filterwarnings("ignore:No installed plugin")
def test_a_subclass_that_inherits_the_claim_of_a_state_is_stored_with_its_rows(path):
    class Nearest(oddkit.get("ecod")):
        name = "nearest"

        def score_rows(self, X):
            return np.abs(X[:, None] - self.X_train_).sum(axis=2).min(axis=1)

    oddkit.save(Nearest().fit(X), path)
    assert X.tobytes() in path.read_bytes()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no permission bits")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_overwriting_keeps_the_permissions(saved, mode):
    saved.chmod(mode)
    oddkit.save(oddkit.create("ecod").fit(X), saved)
    assert saved.stat().st_mode & 0o777 == mode


def test_a_newer_format_is_refused_as_such(saved):
    edit_manifest(saved, lambda manifest: manifest.update(format_version=99, detector="?"))
    with pytest.raises(InputError, match=r"version 99.*Upgrade oddkit"):
        oddkit.load(saved)


def test_no_flipped_byte_or_cut_goes_unnoticed(path):
    table = pd.DataFrame({"x": X[:30, 0], "kind": ["a", "b"] * 15})
    scores = oddkit.score(table, "knn", save=path, top=0).scores
    content, refused, stored = path.read_bytes(), set(), set()
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            name, extra = struct.unpack_from("<HH", content, member.header_offset + 26)
            start = member.header_offset + 30 + name + extra
            stored |= {at for at in range(start, start + member.compress_size) if at % 41 == 0}
    for place in range(0, len(content), 41):
        path.write_bytes(content[:place])
        with pytest.raises(InputError, match="damaged"):
            oddkit.load(path)
        path.write_bytes(content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :])
        try:  # Some of zip's fields, such as dates, mean nothing to us.
            assert oddkit.load(path).outlier_score(table).tolist() == scores.tolist()
        except InputError:
            refused.add(place)
    assert len(stored) > len(content) / 41 / 2
    assert stored <= refused


@pytest.mark.parametrize("value", [None, 7, "os.system", [], {}])
@pytest.mark.parametrize("key", ["name", "params"])
def test_a_manifest_can_name_nothing_but_an_installed_detector(path, key, value):
    oddkit.save(oddkit.create("knn", n_neighbors=3).fit(X), path)
    edit_manifest(
        path, lambda manifest: manifest["detector"]["$detector"]["spec"].update({key: value})
    )
    with pytest.raises(InputError, match=r"model\.oddkit: "):
        oddkit.load(path)


def test_pickles_are_never_opened(saved, tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    stream = io.BytesIO()
    np.save(stream, np.array([Touch()]), allow_pickle=True)
    rewrite(saved, {"0.npy": stream.getvalue()})
    (tmp_path / "pickle").write_bytes(pickle.dumps(Touch()))
    for file in (saved, tmp_path / "pickle"):
        with pytest.raises(InputError, match="damaged, or not an oddkit model"):
            oddkit.load(file)
    assert not (tmp_path / "ran").exists()


def test_a_small_file_cannot_ask_for_much_memory(saved):
    header = io.BytesIO()
    vast = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(header, vast)
    for content, cause in ((header.getvalue(), "not a plain array"), (bytes(2**26), "expands")):
        rewrite(saved, {"0.npy": content})
        with pytest.raises(InputError, match=cause):
            oddkit.load(saved)


def test_a_failed_save_leaves_the_older_file(saved, monkeypatch):
    def full_disk(*_, **__):
        raise OSError("No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(archive.npy_format, "write_array", full_disk)
    with pytest.raises(OSError, match="No space"):
        oddkit.save(oddkit.create("lof").fit(X), saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.filterwarnings("ignore:No installed plugin")
def test_what_could_not_be_loaded_is_not_saved(path):
    class Impostor(oddkit.get("knn")):
        pass

    class Dice(oddkit.Detector):
        name = "dice"

        def score_rows(self, X):
            return np.random.default_rng().random(len(X))

    for model, message in (
        (oddkit.create("knn"), "not fitted"),
        (make_pipeline(oddkit.create("knn")).fit(X), "must be a Preparation and then"),
        (Impostor().fit(X), "a `name` of its own"),
        (Dice().fit(X), "integer `random_state`"),
    ):
        with pytest.raises(InputError, match=message):
            oddkit.save(model, path)
    assert not path.exists()


def test_saving_says_that_the_file_holds_rows(path, caplog):
    oddkit.save(oddkit.create("knn").fit(X), path)
    assert "holds your data's rows" in caplog.text


def test_a_later_files_gaps_are_counted(path):
    table = pd.read_csv(CLAIMS)
    oddkit.score(table[:200], save=path, top=0)
    later = table[500:].assign(amount=[None, None, *table.amount[502:]])
    assert any("amount (2)" in note for note in oddkit.score(later, model=path).notes)
