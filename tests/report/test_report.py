import base64
import json
import shutil
import subprocess
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pytest
from lxml import html
from scipy import stats

import segassay
from harness import cli, plugin, save, write
from segassay.io.ownership import Ownership
from segassay.report import write_report
from segassay.results.runs import read_run

NAMES = ["<b>x", "=1+1", "a_b% $\\x$ [1]|*"]
CAMPAIGN = """
plugins = ["mine.py"]
metrics = ["gce", "huang_dom", "covering", "boundary_f"]
rank_by = "huang_dom"
[datasets.day]
name = "folder"
images = "day/images"
truth = "day/truth"
[datasets.night]
name = "folder"
images = "night/images"
truth = "night/truth"
[methods.'<b>x']
segmenter = "cut"
shift = [1, 3, 5]
[methods.'=1+1']
segmenter = "cut"
shift = 4
[methods.'a_b% $\\x$ [1]|*']
segmenter = "cut"
fussy = true
"""
CODE = """
@segmenter
def cut(image, *, shift: int = 0, fussy: bool = False):
    if fussy and image[0, 12, 0] < 100:
        raise ValueError("<script>alert(1)</script>")
    return np.roll(image[..., 0] > 100, shift, axis=1)
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("campaign")
    for (step, name), number in product(enumerate(["day", "night"], 2), range(5)):
        truth = np.tile(np.arange(40) < 11 + step * number, (30, 1))
        save(folder / name / "images" / f"{number}.png", truth * 200)
        save(folder / name / "truth" / str(number) / "a.png", truth)
        save(folder / name / "truth" / str(number) / "b.png", truth + 2 * (np.arange(30) > 25 - number)[:, None])
    plugin(folder / "mine.py", CODE)
    return segassay.run(write(folder / "campaign.toml", CAMPAIGN), folder / "out", jobs=1)


@pytest.fixture(scope="module")
def page(results):
    return html.parse(results.output / "report.html").getroot()


def table(page, caption):
    (figure,) = (each for each in page.xpath("//figure[div/table]") if caption in each[0].text_content())
    header, *rows = ([cell.text_content() for cell in row] for row in figure.iter("tr"))
    return [dict(zip(header, row, strict=True)) for row in rows]


def pictures(folder):
    page = html.parse(write_report(folder)).getroot()
    (first, *_) = page.find_class("example")
    return first.xpath(".//img/@alt"), first.text_content()


def test_the_page_stands_alone_and_names_stay_text(page):
    assert all(link.startswith(("data:", "#")) for _, _, link, _ in page.iterlinks())
    assert not page.xpath("//script | //b")
    assert {row["method"] for row in table(page, "Ranking by huang_dom ↑ on day")} >= set(NAMES)
    assert "<script>alert(1)</script>" in table(page, "Failed items on day")[0]["cause"]
    drawn = ElementTree.fromstring(base64.b64decode(page.xpath("//img/@src")[0].partition(",")[2]))
    assert {f"{NAMES[0]} *", *NAMES[1:]} <= set(drawn.itertext())


def test_the_ranking_is_ordered_and_marks_what_was_picked(page, results):
    rows = table(page, "Ranking by huang_dom ↑ on night")
    values = {name: method.datasets["night"].best["huang_dom"] for name, method in results.items()}
    assert [row["method"] for row in rows[:3]] == sorted(values, key=values.get, reverse=True)
    assert [row["huang_dom ↑"] for row in rows[:2]] == [f"{values[NAMES[0]]:.4f}*", f"{values[NAMES[1]]:.4f}"]
    assert [row["method"] for row in rows[3:]] == ["(human)", "(mismatched)", "(one region)"]


def test_the_papers_tables_span_the_data_sets(page, results):
    rows = {(row["method"], row["data set"]): row for row in table(page, "gce ↓, with")}
    values = list(results.baselines["mismatched"].datasets["night"].best.columns["gce"].values.values())
    margin = stats.sem(values) * stats.t.ppf(0.975, 4)
    low, high = np.clip([np.mean(values) - margin, np.mean(values) + margin], 0, 1)
    assert len(rows) == 12
    assert rows["(mismatched)", "night"]["gce"] == f"{np.mean(values):.4f} [{low:.4f}, {high:.4f}]"
    assert rows["=1+1", "day"]["gce.best"].endswith("*")


def test_correlations_pool_methods_and_data_sets(page, results):
    items = [row for m in results.values() for item, row in m.per_item.items() if item not in m.failures]
    expected = stats.pearsonr([item["huang_dom"] for item in items], [item["gce"] for item in items])[0]
    first = table(page, "Correlations")[0]
    assert (first["against"], first["data set"], first["points"]) == ("gce", "all", "28")
    assert first["Pearson"] == f"{expected:.3f}"


def test_a_leaderboard_spans_the_data_sets_and_marks_what_was_picked(page, results):
    (first, *_) = table(page, "Leaderboard by mean")
    night = results[NAMES[0]].datasets["night"].best
    assert (first["team"], first["huang_dom on night ↑"]) == (f"{NAMES[0]}*", f"{night['huang_dom']:.4f} (1)")
    board = segassay.rank(results.output, "boundary_f", dataset="night")
    by_item = np.mean([values["boundary_f"] for values in night.per_item.values()])
    assert board.scores["boundary_f"][NAMES[0]] == pytest.approx(by_item)
    assert "not the pooled score" in board.notes[-1]


def test_paired_tests_are_corrected(page, results):
    rows = table(page, "pair of methods by covering ↑ on day")
    values = [list(m.datasets["day"].best.columns["covering"].values.values()) for m in results.values()]
    least = min(stats.ttest_rel(values[a], values[b]).pvalue for a, b in [(0, 1), (0, 2), (1, 2)])
    assert min(float(row["p (Holm)"].lstrip("< ")) for row in rows) == pytest.approx(3 * least, abs=1e-3)


def test_a_note_says_when_one_region_wins(page, results):
    day = {name: each.datasets["day"].best["huang_dom"] for name, each in (results.methods | results.baselines).items()}
    assert max(day[NAMES[1]], day[NAMES[2]]) < day["one_region"] < day[NAMES[0]]
    assert f"on huang_dom, which beats {NAMES[1]}, {NAMES[2]}." in page.find_class("warning")[0].text


def test_report_rewrites_the_same_page_and_adds_pdf_files(results, page, tmp_path):
    folder = shutil.copytree(results.output, tmp_path / "moved")
    stale, own = (write(folder / "report" / name, "") for name in ("figure-99-old.svg", "figure-mine.svg"))
    (folder / "report/tables/scores-on-day.tex").rename(folder / "report/tables/old.tex")
    write(folder / "report/tables/mine.tex", "")
    for path in (stale, folder / "report/tables/old.tex"):  # As if an earlier report had written them.
        Ownership(folder).record(path)
    cli("report", folder)
    assert {"old", "mine", "scores-on-day"} - {path.stem for path in folder.glob("report/tables/*")} == {"old"}
    assert (folder / "report.html").read_bytes() == (results.output / "report.html").read_bytes()
    assert all(row["bootstrap 95%"] for row in table(page, "boundary_f ↑, with"))
    assert (stale.exists(), own.exists()) == (False, True)
    kinds = {path.stem.split("-")[2] for path in (folder / "report").glob("*.pdf") if path.read_bytes()[:4] == b"%PDF"}
    assert kinds == {"ranking", "ranked", "histograms", "correlations", "precision", "sweep", "time"}


def test_replicates_of_other_results_are_not_used(results, tmp_path):
    folder = shutil.copytree(results.output, tmp_path / "edited")
    document = json.loads((folder / "results.json").read_text())
    (folder / "results.json").write_text(json.dumps({**document, "baselines": {}}))
    (folder / "run.json").unlink()
    methods = [read_run(each).datasets["day"].methods[0] for each in (results.output, folder)]
    assert [len(method.replicates("boundary_f")) for method in methods] == [400, 0]


def test_names_stay_text_in_markdown_and_latex(results):
    markdown, latex = ((results.output / "report" / f"tables.{suffix}").read_text() for suffix in ("md", "tex"))
    assert "| &lt;b&gt;x |" in markdown
    assert r"| a\_b% \$\\x\$ \[1\]\|\* |" in markdown
    assert r"a\_b\% \$\textbackslash{}x\$ {[}1{]}\textbar{}{*} &" in latex
    assert "boundary\\_f (tolerance=0.0075; " in latex


def test_each_table_has_a_file_to_input(results):
    lines = (results.output / "report" / "tables" / "scores-on-day.tex").read_text("utf-8").splitlines()
    column = results[NAMES[0]].datasets["day"].best.columns["covering"]
    low, high = column.interval
    cell = rf"\textbf{{{column.value:.4f} {{[}}{low:.4f}, {high:.4f}{{]}}}}\rlap{{$^*$}}"
    assert (lines[0][0], lines[1], lines[-1]) == ("%", r"\begin{tabular}{lrrrr}", r"\end{tabular}")
    assert lines[5].split(" & ")[3] == cell


def test_a_sweep_draws_a_precision_recall_curve_and_says_where_it_ends(page):
    assert f"The curve of {NAMES[0]} follows shift" in page.text_content()
    assert f"{NAMES[0]} on day is best at shift=1, where its sweep ends" in page.text_content()


def test_a_tuned_run_names_its_items_and_renews_earlier_pdf_files(project):
    lines = 'exclude = ["b"]\ntuning = { include = ["b"] }\n[methods.cut]\nshift = [0, 1]'
    project.campaign(lines, 'metrics = ["dice"]\nrank_by = "dice"', CODE)
    project.run()
    earlier = write(project.output / "report" / "figure-01-ranking.pdf", "")
    Ownership(project.output).record(earlier)
    page = html.parse(write_report(project.output)).getroot()
    assert earlier.read_bytes().startswith(b"%PDF")
    assert "on 2 items (exclude b; task binary" in page.text_content()
    assert "uses shift=0, the best of 2 variants by dice on the tuning items (include b)." in page.text_content()
    assert list(table(page, "The time to segment")[0]) == ["method", "variant", "ms an item"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(results, tmp_path):
    folder = results.output / "report"
    inputs = "".join(f"\\input{{{path}}}\n\n" for path in (folder / "tables").iterdir())
    paper = write(
        tmp_path / "paper.tex", (folder / "tables.tex").read_text("utf-8").replace("\\end{doc", inputs + "\\end{doc")
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", paper]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]


def test_classes_get_rows_and_a_lost_file_only_costs_its_picture(tmp_path):
    for name in "ab":
        save(tmp_path / "truth" / f"{name}.png", [[0, 1, 1, 2, 255]] * 3)
        save(tmp_path / "masks" / f"{name}.png", [[0, 1, 2, 2, 1]] * 3)
    options = {"task": "semantic", "ignore": 255, "classes": {1: "liver", 2: "spleen"}, "output": tmp_path / "out"}
    segassay.score(tmp_path / "masks", tmp_path / "truth", ["miou"], jobs=1, **options)
    assert pictures(tmp_path / "out")[0] == ["truth", "prediction", "errors"]
    rows = table(html.parse(tmp_path / "out" / "report.html").getroot(), "for each class")
    assert [(row["class"], row["predictions"][:6]) for row in rows] == [("liver", "0.5000"), ("spleen", "0.5000")]
    (tmp_path / "masks" / "a.png").write_bytes(b"broken")
    assert pictures(tmp_path / "out")[0] == ["truth", "prediction", "errors"]  # Those of the last report.
    (tmp_path / "out" / "report.html").unlink()
    shown, text = pictures(tmp_path / "out")
    assert not shown
    assert "No picture" in text


def test_a_volume_shows_its_worst_slice(tmp_path):
    truth = np.zeros((4, 9, 9), np.uint8)
    truth[:, 2:6, 2:6] = 1
    np.save(tmp_path / "truth.npy", truth)
    truth[2] = 0
    np.save(tmp_path / "mask.npy", truth)
    segassay.score(tmp_path / "mask.npy", tmp_path / "truth.npy", ["dice"], output=tmp_path / "out", jobs=1)
    shown, text = pictures(tmp_path / "out")
    assert "errors" in shown
    assert "slice 2 along axis 0" in text


def test_a_video_shows_its_worst_frame(tmp_path):
    for frame in range(5):
        save(tmp_path / "truth" / "clip" / f"{frame:05}.png", [[0, 1, 1, 0]] * 4)
        save(tmp_path / "masks" / "clip" / f"{frame:05}.png", [[frame == 3, 1, 1, 1]] * 4)
    segassay.score(tmp_path / "masks", tmp_path / "truth", ["davis_j"], task="video", output=tmp_path / "out", jobs=1)
    shown, text = pictures(tmp_path / "out")
    assert "errors" in shown
    assert "frame 3, whose own davis_j is 0.5000" in text


def test_a_method_that_always_fails_is_still_reported(project):
    project.campaign("[methods.broken]", code="@segmenter\ndef broken(image):\n    raise ValueError('no weights')")
    project.run()
    page = html.parse(write_report(project.output)).getroot()
    (row,) = table(page, "Failed items")
    assert (row["items"], row["count"]) == ("a, b, c", "3")


def test_a_hierarchy_gets_a_curve_beside_the_human_point(data, tmp_path):
    folder = data / "bsds500" / "five-images"
    campaign = f"""
        metrics = ["boundary_f"]
        levels = 5
        baselines = ["human"]
        [dataset]
        name = "folder"
        images = '{folder / "images"}'
        truth = '{folder / "groundTruth"}'
        [methods.gpb]
        predictions = '{folder / "ucm2"}'
    """
    found = segassay.run(write(tmp_path / "campaign.toml", campaign), tmp_path / "out", jobs=1)
    assert pictures(found.output)[0] == ["image", "truth", "prediction", "errors"]
    (figure,) = (found.output / "report").glob("*precision-recall*.svg")
    legend = {
        f"gpb, F = {found['gpb']['boundary_f.ods']:.3f} *",
        f"(human), F = {found.baselines['human']['boundary_f']:.3f}",
    }
    assert legend <= set(ElementTree.parse(figure).getroot().itertext())


def test_the_methods_paragraph_calls_a_mean_pooled_only_over_levels(tmp_path):
    save(tmp_path / "images" / "a.png", np.tile(np.arange(40) * 6, (30, 1)))
    save(tmp_path / "truth" / "a.png", np.tile(np.arange(40) // 15, (30, 1)))
    cli("segment", tmp_path / "images", "--with", "rsst", "--hierarchy", "-o", tmp_path / "trees", "--jobs", 1)
    segassay.score(tmp_path / "trees", tmp_path / "truth", ["voi"], task="partition", jobs=1, output=tmp_path / "out")
    assert "For voi over levels, results are pooled" in (tmp_path / "out" / "report" / "tables.md").read_text("utf-8")
