"""Recognition with the real formula model. `make test-ocr` runs these."""

import pytest

from ungarble.checker.documents import check_documents
from ungarble.documents import load
from ungarble.documents.ocr import cache
from ungarble.findings import Verdict
from ungarble.settings import Settings

pytestmark = pytest.mark.ocr_model

PAGE = r"""For every integer $n > 1$ we have
\begin{equation}\sum_{k=1}^n k = \frac{n(n+1)}{2},\end{equation}
which is proved by induction. It is also well known that
\begin{equation}(a+b)^2 = a^2 + 3ab + b^2.\end{equation}"""


@pytest.mark.slow
def test_scanned_page_has_the_verdicts_of_its_source(render_page, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_get_path", tmp_path.joinpath)
    render_page(PAGE, dpi=200).save(tmp_path / "scan.pdf", resolution=200)
    run = check_documents([load(tmp_path / "scan.pdf")], settings=Settings(workers=1))
    *_, first, second = run.findings
    assert (first.verdict, second.verdict) == (Verdict.HOLDS, Verdict.WRONG)
    assert second.page == 1 and "3ab" in second.printed
