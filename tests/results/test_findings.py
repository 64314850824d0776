import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, stats

import planted
import segassay
from harness import save, save_all, write
from segassay.protocol.options import bind_metrics
from segassay.protocol.resolving import ScoringConfig
from segassay.registry.registry import load_registry
from segassay.report.findings import advice
from segassay.report.inputs import RunInputs
from segassay.report.suspects import find_suspects
from segassay.results.findings.losses import losses_of
from segassay.results.findings.selecting import diagnose
from segassay.results.runs import Run, read_run
from segassay.results.scores import Scores
from segassay.scoring.error_kinds import computed_metrics, explained_config
from segassay.scoring.measuring import measure
from segassay.scoring.records import Record
from segassay.statistics.contrasts import contrast
from segassay_api import InputError, Mask, Panel, Protocol, Segment

REGISTRY = load_registry()


def explained(predictions, truths, metric, **protocol):
    """What a run keeps of one method, without any files. Each item has a list of truths."""
    protocol = Protocol(**protocol)
    config = explained_config(REGISTRY, ScoringConfig(protocol, bind_metrics(REGISTRY, [metric])))
    panels = [Panel(*sides, protocol) for sides in zip(predictions, truths, strict=True)]
    records = {str(number): measure(panel, computed_metrics(config)) for number, panel in enumerate(panels)}
    for row in records.values():
        for record in row:
            record.labels = None  # The checks for renumbered labels would stop at random masks.
    return Scores(config, records).document(bootstrap=False)


def diagnosis_of(**methods):
    return diagnose(Run.from_documents({"methods": methods, "baselines": {}}))[""]


@pytest.fixture(scope="module")
def scenes():
    random = np.random.default_rng(0)
    return [planted.scene(random) for _ in range(12)]


@pytest.mark.parametrize("plant", [planted.merged, planted.split, planted.missed, planted.false])
def test_the_top_finding_names_the_planted_objects_and_their_cost(scenes, plant):
    random = np.random.default_rng(1)
    mended = [planted.nicked(truth) for truth in scenes]
    predictions = [plant(each, random) for each in mended]
    top = diagnosis_of(net=explained(predictions, [[each] for each in scenes], "aji", task="instance")).findings[0]
    before, after = (segassay.score(each, scenes, ["pq"], task="instance")["pq"] for each in (predictions, mended))
    assert (top.topic, top.subject, top.score) == ("kind", plant.__name__, "pq")
    assert top.cost == pytest.approx(after - before) and after < 1
    assert top.interval[0] < top.cost < top.interval[1]
    assert top.text.startswith(f"{plant.__name__.capitalize()} objects cost {after - before:.4f} [")


@pytest.mark.parametrize("metric", ["dice", "jaccard"])
@pytest.mark.parametrize("plant", [planted.boundary, planted.segment, planted.extent])
def test_the_top_finding_names_the_planted_pixels_and_their_cost(scenes, plant, metric):
    random, truths = np.random.default_rng(2), [truth > 0 for truth in scenes]
    predictions = [plant(each, random) > 0 for each in scenes]
    top = diagnosis_of(net=explained(predictions, [[each] for each in truths], metric, task="binary")).findings[0]
    lost = 1 - segassay.score(predictions, truths, [metric])[metric]
    assert (top.subject, top.score) == (plant.__name__, metric)
    # The rim of a part that is cut off borders on right pixels of both sorts, and so is a boundary error.
    assert lost / 2 < top.cost < lost if plant is planted.extent else top.cost == pytest.approx(lost)


def test_a_larger_cost_in_one_item_is_no_finding_but_is_not_hidden(scenes):
    truths = [each > 0 for each in scenes]
    predictions = [np.zeros_like(truths[0]), *(planted.nicked(each) for each in truths[1:])]
    diagnosis = diagnosis_of(net=explained(predictions, [[t] for t in truths], "dice", task="binary"))
    (finding,) = diagnosis.findings
    larger, second = diagnosis.statements
    assert second is finding and finding.subject != "segment"
    assert larger.text == f"Segment errors cost the most on these items, {1 / 12:.4f} dice."
    assert "arises in 1 of 12 items. That is too few" in larger.detail and larger.examples == ["0"]


def test_a_large_cost_in_most_items_of_a_few_subjects_leads_the_report(tmp_path):
    # All cases have the same nick, so that this small cost is certain. Those of two subjects also lack an object.
    truth = np.zeros((128, 128), bool)
    truth[10:50, 10:50] = truth[70:100, 70:100] = True
    nicked = truth.copy()
    nicked[10] = False
    partial = nicked.copy()
    partial[70:] = False
    subjects = {f"case{number}": subject for number, subject in enumerate("000111223345")}
    for name, subject in subjects.items():
        for side, mask in {"truth": truth, "exact": truth, "net": partial if subject in "01" else nicked}.items():
            save(tmp_path / side / f"{name}.png", mask.astype(np.uint8))
    write(tmp_path / "cases.csv", "case,subject\n" + "".join(f"{name},s{own}\n" for name, own in subjects.items()))
    campaign = """
        metrics = ["dice"]
        baselines = false
        dataset = { name = "folder", truth = "truth", facts = "cases.csv", resample_by = "subject" }
        methods.net.predictions = "net"
        methods.exact.predictions = "exact"
    """
    segassay.run(write(tmp_path / "campaign.toml", campaign), tmp_path / "out", jobs=1)
    report = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    before, after = (2 * mask.sum() / (mask.sum() + truth.sum()) for mask in (partial, nicked))
    larger = f"Segment errors cost the most on these items, {(after - before) / 2:.4f} dice."
    assert report.index(larger) < report.index("Boundary errors cost")
    assert "arises in 6 of 12 items, but in only 2 independent groups." in report
    assert "bootstrap samples of whole groups of cases" in report


def test_small_objects_are_named_only_if_they_are_missed_more_often(scenes):
    random, truths = np.random.default_rng(3), [[each] for each in scenes]
    small = [planted.missed(each, random) for each in scenes]
    any_size = [np.where(np.isin(each, random.choice(16, 4) + 1), 0, each) for each in scenes]
    methods = {"small": small, "any_size": any_size}
    found = diagnosis_of(**{name: explained(each, truths, "pq", task="instance") for name, each in methods.items()})
    (finding,) = [each for each in found.findings if each.topic == "size"]
    sizes, lost = [], []
    for truth, prediction in zip(scenes, small, strict=True):
        sizes += np.bincount(truth.ravel())[1:].tolist()
        lost += [label not in prediction for label in range(1, 17)]
    limit = int(re.search(r"under (\d+) pixels", finding.text)[1])
    is_small = np.array(sizes) < limit
    assert finding.method.name == "small"
    assert f"{is_small[lost].mean():.0%} of the misses, but only {is_small.mean():.0%} of" in finding.text


@settings(max_examples=18)
@given(
    st.integers(0, 1000),
    st.sampled_from(
        [
            ("dice", {"task": "semantic"}),
            ("dice", {"task": "semantic", "classes": {1: "a", 2: "b", 7: "c"}, "both_empty": "best"}),
            ("jaccard", {"task": "semantic", "label_groups": {"whole": (1, 2), "core": (2,)}}),
            ("miou", {"task": "semantic", "ignore": 3}),
            ("miou_per_image", {"task": "semantic"}),
            ("pq", {"task": "instance", "ignore": 3}),
            ("dice", {"task": "instance", "ignore": 3}),
            ("jaccard", {"task": "instance"}),
        ]
    ),
)
def test_losses_add_up_to_the_reported_score_and_leads_to_the_reported_difference(seed, case):
    (metric, protocol), random = case, np.random.default_rng(seed)

    def mask():
        return random.integers(0, random.integers(1, 5), (3, 4)).repeat(3, 0).repeat(3, 1).astype(np.uint8)

    truths = [[mask() for _ in range(random.integers(1, 3))] for _ in range(6)]
    methods = {name: explained([mask() for _ in truths], truths, metric, **protocol) for name in "ab"}
    found = diagnosis_of(**methods)
    for losses in found.losses:
        reported = losses.method.value(metric)
        assert [losses.estimate.value, 1 - losses.shares.sum()] == pytest.approx([reported] * 2)
        assert losses.item_scores == pytest.approx(losses.method.values(metric), nan_ok=True)
    (lead,) = found.leads
    reported = lead.leader.method.against(lead.rival.method, metric)
    assert [lead.total.gain, *lead.total.interval] == pytest.approx([reported.gain, *reported.interval])
    for parts in ([each.gain for each in lead.by_kind.values()], lead.by_item.values(), lead.by_class.values()):
        assert not parts or sum(parts) == pytest.approx(reported.gain)


def test_a_lead_is_traced_to_its_kind_class_and_item(scenes):
    truths = [np.where(each > 8, 2, each > 0).astype(np.uint8) for each in scenes]
    lost = [[3, 4, 7, 8] if number == 5 else [3, 4] for number in range(len(scenes))]
    methods = {
        "good": [planted.nicked(each) for each in truths],
        "poor": [planted.nicked(t * ~np.isin(s, some)) for t, s, some in zip(truths, scenes, lost, strict=True)],
    }
    options = {"task": "semantic", "classes": {1: "cat", 2: "dog"}}
    found = diagnosis_of(**{n: explained(m, [[t] for t in truths], "miou", **options) for n, m in methods.items()})
    finding = found.findings[-1]
    assert finding.text.startswith("good leads poor by ") and finding.examples[0] == "5"
    assert re.fullmatch(r"It gains most in segment errors .*, in class cat .* and on item 5 .*", finding.detail)


def test_equal_sides_give_students_interval_and_groups_count_once():
    random = np.random.default_rng(4)
    values, inside = random.normal(size=40), np.arange(40) < 20
    found = contrast(values, np.ones(40), inside, np.arange(40))
    expected = stats.ttest_ind(values[inside], values[~inside])
    assert found.gain == pytest.approx(values[inside].mean() - values[~inside].mean())
    assert found.p == pytest.approx(2 * stats.t.sf(abs(expected.statistic), 19), rel=0.05)
    repeated = contrast(values.repeat(5), np.ones(200), inside.repeat(5), np.arange(40).repeat(5))
    assert repeated.p == pytest.approx(found.p)


def subgroup_findings(random, sizes, draw, runs, group_size=1, shift=0.0):
    """Yield the findings of runs with two methods and two facts. Only the first site's scores are shifted."""
    sites = np.repeat(np.arange(len(sizes)), sizes).repeat(group_size)
    items = [f"case{number}" for number in range(len(sites))]
    facts = {item: {"site": str(sites[k]), "sex": "fm"[k // group_size % 2]} for k, item in enumerate(items)}
    groups = {item: str(number // group_size) for number, item in enumerate(items)}
    config = ScoringConfig(Protocol(task="binary"), bind_metrics(REGISTRY, ["dice"]))
    document = Scores(config, {item: [Record(value=0.5)] for item in items}, (), groups, facts).document(False)
    for _ in range(runs):
        methods = {}
        for name in "ab":
            values = draw(random, sum(sizes)).repeat(group_size) - shift * (sites == 0)
            methods[name] = {**document, "items": {i: {"dice": v} for i, v in zip(items, values, strict=True)}}
        yield diagnosis_of(**methods).findings


DISTRIBUTIONS = {
    "normal": lambda random, size: random.normal(0.7, 0.05, size),
    "skewed": lambda random, size: random.beta(8, 1, size),
    "some missed": lambda random, size: random.beta(60, 6, size) * (random.random(size) > 0.1),
}


@pytest.mark.parametrize(
    ("distribution", "sizes", "group_size"),
    [("normal", [30, 30], 1), ("skewed", [5, 8, 20, 60], 1), ("some missed", [6, 60], 1), ("skewed", [8, 8, 8], 4)],
)
def test_equal_subgroups_give_a_finding_in_at_most_5_percent_of_runs(distribution, sizes, group_size):
    runs = subgroup_findings(np.random.default_rng(5), sizes, DISTRIBUTIONS[distribution], 300, group_size)
    assert np.mean([bool(findings) for findings in runs]) <= 0.05


def test_a_worse_site_is_found_with_its_gap():
    runs = list(subgroup_findings(np.random.default_rng(6), [20, 20, 20], DISTRIBUTIONS["normal"], 50, shift=0.08))
    found = [each for findings in runs for each in findings if each.subject == "site = 0"]
    assert len(found) >= 0.9 * 2 * len(runs)
    assert np.mean([each.interval[0] < 0.08 < each.interval[1] for each in found]) >= 0.9


def jittered(truth, random, roughness):
    """A good method's mask: each outline is moved by smooth noise."""
    inside = ndimage.gaussian_filter((truth > 0).astype(np.float32), 2)
    noise = np.kron(random.normal(size=(20, 20)), np.ones((6, 6)))
    return (inside + roughness * noise * (inside > 0.05) > 0.45).astype(np.uint8)


def test_damaged_truths_are_among_the_top_tenth_of_the_suspects(tmp_path):
    random, count = np.random.default_rng(7), 200
    scenes = [planted.scene(random) for _ in range(count)]
    # On a hard item every method is poor, though each in its own way, so a low score alone marks no truth.
    roughness = random.choice([0.05, 0.15, 0.6], count, p=[0.45, 0.4, 0.15])
    methods = {name: [jittered(s, random, r) for s, r in zip(scenes, roughness, strict=True)] for name in "abc"}
    damaged = random.choice(count, count // 20, replace=False)
    damages = [
        planted.segment,
        planted.extent,
        lambda labels, _: np.roll(labels, 4, 0),
        lambda labels, _: ndimage.grey_dilation(labels, 6),
        lambda labels, _: labels.T,
    ]
    for turn, number in enumerate(damaged):
        scenes[number] = damages[turn % len(damages)](scenes[number], random)
    file = planted.campaign(tmp_path, [(each > 0).astype(np.uint8) for each in scenes], methods, "metrics = ['dice']")
    segassay.run(file, tmp_path / "out", jobs=1, report=False)
    dataset = read_run(tmp_path / "out").datasets[""]
    ranked = [losses_of(method) for method in dataset.in_order()]
    suspects = [each.item for each in find_suspects(REGISTRY, RunInputs(REGISTRY, dataset), ranked).items]
    assert len(suspects) <= count // 10
    assert np.mean([f"item{number:03}" in suspects for number in damaged]) >= 0.9


def test_the_report_of_score_opens_with_findings_that_link_to_examples(tmp_path, scenes):
    random = np.random.default_rng(8)
    predictions = [planted.merged(each, random) if number < 6 else each for number, each in enumerate(scenes)]
    planted.campaign(tmp_path, scenes, {"net": predictions})
    sites = [f"item{number:03},{'<b>' if number < 6 else 'Oslo'}" for number in range(len(scenes))]
    facts = write(tmp_path / "facts.csv", "\n".join(["name,site", *sites]))
    options = {"task": "instance", "facts": facts, "output": tmp_path / "out", "jobs": 1}
    scores = segassay.score(tmp_path / "net", tmp_path / "truth", ["aji"], **options)
    assert list(scores) == ["aji"] and "pq_errors" not in (tmp_path / "out/results.csv").read_text()
    page = (tmp_path / "out/report.html").read_text("utf-8")
    opening = page.split("<section")[1]
    assert "<h2>Findings</h2>" in opening and "Merged objects cost" in opening and "site = &lt;b&gt; are" in opening
    anchors = re.findall(r'href="#(examples-\d+)"', opening)
    galleries = [page.split(f'id="{anchor}"')[1].split("</details>")[0] for anchor in anchors]
    assert len(galleries) == 2 and all('alt="errors"' in gallery for gallery in galleries)
    assert ["</span>merged<" in each for each in galleries] == ["Merged objects" in each for each in galleries]

    results = json.loads((tmp_path / "out/results.json").read_text())
    results["error_kinds"]["items"]["item000"][0][0].pop()
    write(tmp_path / "damaged.json", json.dumps(results))
    with pytest.raises(InputError, match="does not hold the results"):
        read_run(tmp_path / "damaged.json")


def test_failed_items_are_a_kind_of_their_own(tmp_path):
    save_all(tmp_path / "truth", a=[1, 1, 0], b=[1, 1, 0], c=[1, 1, 0])
    save_all(tmp_path / "net", a=[1, 1, 0], b=[1, 0, 0])
    campaign = "baselines = false\nmetrics = ['dice']\nmissing = 'worst'\n[dataset]\nname = 'folder'\ntruth = 'truth'\n"
    file = write(tmp_path / "campaign.toml", f"{campaign}[methods.net]\npredictions = 'net'\n")
    segassay.run(file, tmp_path / "out", jobs=1, report=False)
    (losses,) = diagnose(read_run(tmp_path / "out"))[""].losses
    assert losses.estimate.value == pytest.approx((1 + 2 / 3 + 0) / 3)
    assert losses.cost(losses.of_kind("failed")).gain == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("metric", "rules"),
    [
        ("miou", {}),
        ("miou", {"classes": "1=a,2+3=b"}),
        ("miou_per_image", {"classes": "1=a,2+3=b"}),
        ("dice", {}),
        ("dice", {"classes": "1=a,2+3=b", "both_empty": "best"}),
        ("jaccard", {"task": "binary"}),
        ("jaccard", {"task": "binary", "both_empty": "best"}),
    ],
)
def test_failed_items_cost_what_mending_them_regains(tmp_path, metric, rules):
    truths = {"a": [1, 1, 0, 2, 2, 3], "b": [1, 1, 0, 0, 2, 3], "c": [1, 1, 0, 0, 0, 0], "d": [0, 0, 0, 2, 2, 2]}
    truths["empty"] = [0] * 6
    found = {"a": [1, 0, 0, 2, 2, 3], "b": [1, 1, 1, 0, 2, 3]}
    save_all(tmp_path / "truth", **truths)
    save_all(tmp_path / "net", **found)
    save_all(tmp_path / "mended", **truths | found)
    options = {"task": "semantic", "missing": "worst", "jobs": 1, **rules}
    before = segassay.score(tmp_path / "net", tmp_path / "truth", [metric], output=tmp_path / "out", **options)
    after = segassay.score(tmp_path / "mended", tmp_path / "truth", [metric], **options)
    (losses,) = diagnose(read_run(tmp_path / "out"))[""].losses
    assert [losses.estimate.value, 1 - losses.shares.sum()] == pytest.approx([before[metric]] * 2)
    assert losses.cost(losses.of_kind("failed")).gain == pytest.approx(after[metric] - before[metric])


def test_perfect_predictions_are_not_told_to_get_more_items(scenes):
    found = diagnosis_of(net=explained(scenes, [[each] for each in scenes], "pq", task="instance"))
    assert advice([found]) == "There are no errors to explain."


def squares(shift=0, stray=False):
    mask = np.zeros((80, 80), np.uint8)
    mask[10 + shift : 30 + shift, 10:30] = 1
    mask[70, 70] = stray
    return mask


def test_subgroups_are_compared_in_the_metric_that_ranks():
    """One stray pixel hardly changes Dice, in which the kinds of error are costed."""
    predictions = [squares(number % 3, stray=number < 6) for number in range(12)]
    document = explained(predictions, [[squares()]] * 12, "hausdorff", task="binary")
    document["facts"] = {str(number): {"site": "AB"[number < 6]} for number in range(12)}
    (finding,) = [each for each in diagnosis_of(net=document).findings if each.topic == "subgroup"]
    distances = [segassay.score(each, squares(), ["hausdorff"])["hausdorff"] for each in predictions]
    assert (finding.subject, finding.score) == ("site = B", "hausdorff")
    assert finding.cost == pytest.approx(np.mean(distances[:6]) - np.mean(distances[6:]))


def test_a_lead_says_so_if_the_ranking_has_the_reverse():
    methods = {"near": [squares(2 + k % 2) for k in range(8)], "stray": [squares(stray=True)] * 8}
    documents = {name: explained(each, [[squares()]] * 8, "hausdorff", task="binary") for name, each in methods.items()}
    finding = diagnosis_of(**documents).findings[-1]
    assert finding.text.startswith("stray leads near by ") and finding.text.endswith(" dice.")
    assert finding.detail.endswith("By hausdorff, which ranks them, near is ahead.")


def test_seeds_do_not_repeat_an_example_or_a_suspect(tmp_path):
    methods = {name: [squares(2 + number) for number in range(6)] for name in "ab"}
    file = planted.campaign(tmp_path, [squares()] * 6, methods, "metrics = ['dice']\nseeds = [0, 1]")
    segassay.run(file, tmp_path / "out", jobs=1, report=False)
    found = diagnose(read_run(tmp_path / "out"))[""]
    assert all(len({name[:7] for name in each.examples}) == len(each.examples) > 1 for each in found.tested)
    suspects = find_suspects(REGISTRY, RunInputs(REGISTRY, found.dataset), found.losses)
    assert [each.item for each in suspects.items] == ["item005#0", "item004#0", "item003#0"]
    assert "Of 6 suspect truths, the 3 with the widest gaps are listed." in suspects.caption


def test_masks_whose_errors_cannot_be_sorted_are_scored_all_the_same(tmp_path):
    truth = Mask(np.array([[1, 1, 0, 2]]), segments=(Segment(1, 1), Segment(2, 2)))
    options = {"task": "instance", "categories": "match", "output": tmp_path, "jobs": 1}
    assert segassay.score(np.array([[1, 1, 0, 0]]), truth, ["aji", "dice"], **options)["dice"] == 0.8
    assert json.loads((tmp_path / "results.json").read_text())["error_kinds"]["unsorted"] == ["0"]


def test_results_of_an_earlier_release_have_no_findings(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "released/0.2.0/scores", tmp_path / "scores")
    found = diagnose(read_run(folder))[""]
    assert (found.losses, found.findings) == ([], [])


@pytest.mark.parametrize(
    ("metrics", "rank_by", "score"),
    [
        (["dice"], None, "dice"),
        (["hd95", "jaccard"], None, "jaccard"),
        (["dice", "aji"], None, "dice"),
        (["dice", "pq"], None, "pq"),
        (["pq", "dice"], "dice", "dice"),
        (["dice", "pq"], "pq.sq", "pq"),
        (["dice", "aji"], "aji", "pq"),
    ],
)
def test_objects_are_explained_in_a_metric_that_was_asked_for(metrics, rank_by, score):
    config = ScoringConfig(Protocol(task="instance"), bind_metrics(REGISTRY, metrics))
    assert explained_config(REGISTRY, config, rank_by).score == score


def test_a_foreground_on_numbered_objects_is_told_why_it_loses_dice(tmp_path, scenes):
    predictions = [(each > 2).astype(np.uint8) for each in scenes]  # Two objects are missed.
    planted.campaign(tmp_path, scenes, {"net": predictions})
    options = {"task": "instance", "output": tmp_path / "out", "jobs": 1}
    scores = segassay.score(tmp_path / "net", tmp_path / "truth", ["dice"], **options)
    assert "as with --task binary" in " ".join(scores.notes)
    dice = np.mean([2 * (each > 2).sum() / ((each > 2).sum() + (each > 0).sum()) for each in scenes])
    (losses,) = diagnose(read_run(tmp_path / "out"))[""].losses
    assert (losses.score, losses.shares.sum()) == ("dice", pytest.approx(1 - dice))
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "Segment errors cost" in page and "</span>missed segment<" in page and "Costs are in" not in page


def test_costs_in_a_metric_that_was_not_asked_for_are_accounted_for():
    predictions = [squares(2 + k % 2) for k in range(8)]
    found = diagnosis_of(net=explained(predictions, [[squares()]] * 8, "hausdorff", task="binary"))
    assert advice([found]).endswith("Costs are in dice, because hausdorff cannot be split into kinds of error.")


def test_the_example_of_a_lead_shows_both_methods_on_the_slice_that_the_rival_lost(tmp_path):
    truth = np.zeros((6, 20, 24), np.uint8)
    truth[1:5, 4:16, 4:16] = 1
    for number in range(8):
        good, poor = truth.copy(), truth.copy()
        good[1, 4, 4], poor[3, 4 : 9 + number] = 0, 0
        for name, mask in {"truth": truth, "good": good, "poor": poor}.items():
            (tmp_path / name).mkdir(exist_ok=True)
            np.save(tmp_path / name / f"{number}.npy", mask)
    text = "task = 'binary'\nmetrics = ['dice']\nbaselines = false\ndataset = {name = 'folder', truth = 'truth'}\n"
    text += "methods = {good = {predictions = 'good'}, poor = {predictions = 'poor'}}"
    segassay.run(write(tmp_path / "campaign.toml", text), tmp_path / "out", jobs=1)
    page = (tmp_path / "out/report.html").read_text("utf-8")
    gallery = page.split("Between methods: good leads poor")[1].split("</details>")[0]
    titles = [f"good on 7: dice {1150 / 1151:.4f}", f"poor on 7: dice {864 / 1008:.4f}"]
    assert re.findall("<strong>(.*?)</strong>", gallery) == titles
    assert gallery.count("This is slice 3 along axis 0") == 2
    assert len(set(re.findall(r'src="([^"]*)" alt="prediction"', gallery))) == 2
