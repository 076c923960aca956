import numpy as np
import pandas as pd

import oddkit
from oddkit.findings import Batch, Scores, Survey, as_frame
from oddkit.scoring.ranking import rank


class InBatches:
    name = "the table"
    kept = ()

    def __init__(self, whole, size):
        self.whole, self.size = whole, size

    def __len__(self):
        return len(self.whole.rows)

    def batches(self):
        for start in range(0, len(self), self.size):
            rows = self.whole.rows[start : start + self.size]
            yield Batch(rows, self.whole.table.take(rows), self.whole.typed.take(rows))


def test_a_table_met_in_batches_gives_the_findings_of_the_whole(staff):
    staff.loc[300:329, "commute"] = 500
    staff.loc[[30, 1400], "dept"] = "Slaes"
    staff.loc[700, "salary"] *= 10
    staff = pd.concat([staff, staff[20:21]], ignore_index=True).astype({"years": object})
    staff.loc[[3, 1200], "years"] = "many"
    whole = oddkit.score(staff, contamination="auto")
    assert {"group", "misspelling", "cell", "duplicate", "unreadable"} <= set(whole.findings.kind)

    rows, survey = InBatches(next(whole.rows.batches()), 97), Survey(whole.model.preparation)
    for batch in rows.batches():
        survey.add(batch)
    options = {"top": 20, "contamination": "auto", "notes": [], "cutoff": whole.examiner.cutoff}
    streamed = rank(rows, whole.model, Scores(whole.scores), survey, **options)
    pd.testing.assert_frame_equal(as_frame(streamed.found), whole.findings)
    assert repr(streamed) == repr(whole)
    assert streamed.frame.reason.tolist() == whole.frame.reason.tolist()
    np.testing.assert_array_equal(streamed.top.salary, whole.top.salary)
