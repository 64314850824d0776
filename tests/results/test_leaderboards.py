"""Leaderboards from anyone's table and from a run."""

import csv
import io
import shlex
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

import segassay
from harness import cli, cli_json, save, write
from segassay.protocol.options import bind_metrics
from segassay.protocol.resolving import ScoringConfig
from segassay.registry.registry import load_registry
from segassay.results.campaign import CampaignResults, MethodScores, Variants
from segassay.results.leaderboards.from_run import RunSource
from segassay.results.leaderboards.leaderboard import Leaderboard
from segassay.results.leaderboards.rules import Rules
from segassay.results.scores import Scores
from segassay.scoring.measuring import failure, measure
from segassay.statistics.rankings import SCHEMES
from segassay_api import InputError, Mask, Panel, Protocol

CHALLENGER = [
    ({"scheme": "mean"}, [0.778, 0.751, 0.7785, 0.7125, 0.7305, 0.7125], [2, 3, 1, 5, 4, 5]),
    ({"scheme": "median"}, [0.76, 0.795, 0.755, 0.755, 0.735, 0.78], [3, 1, 4, 4, 6, 2]),
    ({"scheme": "mean_rank"}, [3, 1.8, 3, 4.35, 5.4, 2.3], [3, 1, 3, 5, 6, 2]),
    ({"scheme": "mean_rank", "ties": "average"}, [3.15, 1.975, 3.3, 4.575, 5.525, 2.475], [3, 1, 4, 5, 6, 2]),
    ({"scheme": "significance"}, [0.4, 0.8, 0.4, 0.2, 0, 0.6], [3, 1, 3, 5, 6, 2]),
    ({"scheme": "significance", "holm": True}, [0.4, 0, 0.4, 0, 0, 0], [1, 3, 1, 3, 3, 3]),
]
TABLE = "team,case,dice,hd95\nA,1,0.9,2\nA,2,0.8,1250.5\nB,1,0.7,1.5\nB,2,0.6,3\nC,1,0.5,4\nC,2,0.4,5\n"


@pytest.fixture
def ranked(tmp_path):
    def rank(text, *metrics, **options):
        (tmp_path / "table.csv").write_bytes(text.encode())
        return segassay.rank(tmp_path / "table.csv", metrics, **options)

    return rank


@pytest.mark.parametrize(("rules", "scores", "ranks"), CHALLENGER)
def test_scores_and_ranks_are_challengers(data, rules, scores, ranks):
    board = segassay.rank(data / "medical/leaderboard/made-up.csv", "dice", **rules)
    assert board.scores["dice"] == pytest.approx(dict(zip("ABCDEF", scores, strict=True)))
    assert board.ranks == dict(zip("ABCDEF", ranks, strict=True))


def test_the_bootstrap_is_challengers(data):
    found = cli_json("rank", data / "medical/leaderboard/made-up.csv", "-m", "dice", "--scheme", "mean")
    assert found["ranks"] == {"C": 1, "A": 2, "B": 3, "E": 4, "D": 5, "F": 5}
    assert found["bootstrap"]["kendall_tau"]["mean"] == pytest.approx(0.596, abs=0.04)
    assert found["bootstrap"]["kendall_tau"]["median"] == pytest.approx(0.69, abs=0.005)
    assert found["schemes"]["median"]["ranks"]["B"] == 1
    assert found["missing"] == {"D": ["case07"], "F": ["case07", "case16"]}


def test_several_metrics_average_their_ranks_and_a_tie_can_be_broken(ranked):
    board = ranked(TABLE)
    assert (board.overall, board.ranks) == ({"B": 1.5, "A": 2, "C": 2.5}, {"B": 1, "A": 2, "C": 3})
    tied = TABLE.replace("1250.5", "4")
    assert ranked(tied).ranks == {"A": 1, "B": 1, "C": 3}
    assert ranked(tied, tie_break="hd95").ranks == {"B": 1, "A": 2, "C": 3}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffResults of 2024\r\n\r\n" + TABLE.replace("team,case,dice", "Method, Item , Dice").replace("\n", "\r\n"),
        TABLE.replace(",", ";").replace(".", ",").replace("1250", "1.250"),
        TABLE.replace(",", "\t").replace("1250", "1,250").replace("0.9", "90%"),
        "".join(f"{number or ''},{line}\n" for number, line in enumerate(TABLE.splitlines())),
        "team,case,metric,value\n"
        + "".join(f"{t},{c},dice,{d}\n{t},{c},hd95,{h}\n" for t, c, d, h in list(csv.reader(TABLE.split()))[1:]),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(ranked, text):
    assert list(ranked(text, "dice", "hd95").scores.values()) == list(ranked(TABLE).scores.values())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE + "A,1,0.1,1", r"the team A with the case 1 twice \(lines 2, 8\)"),
        (TABLE + "a,3,0.1,1", "line 8, has the team 'a', and an earlier line 'A'"),
        (TABLE + "A,Mean,0.85,1", "'Mean' in place of a case"),
        (TABLE + "Total,9,3.9,1266", "'Total' in place of a team"),
        (TABLE + "A.,3,0.1,1", r"the team 'A\.', and an earlier line 'A'"),
        (TABLE + "\uff21,3,0.1,1", "and an earlier line 'A'"),
        (TABLE + "A,3,0,85,1", "line 8, has more cells"),
        (TABLE + "A,3,good,1", "line 8, has 'good' for dice"),
        ('team,case,hd95\nA,1,"1,250"', "has '1,250' for hd95"),
        (TABLE.replace("case", "patient"), "a column named case or item"),
        (TABLE.replace("dice", "dice_loss"), 'Give higher="dice_loss" or lower="dice_loss"'),
    ],
)
def test_a_doubtful_table_is_refused(ranked, text, message):
    with pytest.raises(InputError, match=message):
        ranked(text)


def test_a_metric_is_known_by_its_other_usual_names(ranked):
    assert ranked("team,case,DSC,IoU\nA,1,0.4,0.25\nB,1,,\n").scores == {
        "DSC": {"A": 0.4, "B": 0},
        "IoU": {"A": 0.25, "B": 0},
    }


def test_an_unknown_column_ranks_once_its_direction_is_given(tmp_path):
    path = write(tmp_path / "t.csv", TABLE.replace("dice", "my loss").replace("A,", "=A_1,"))
    cure = cli("rank", path, "-m", "my loss", status=2).stderr.partition(" or --lower ")[2].partition(",")[0]
    latex = cli("rank", path, "-m", "my loss", "hd95", "--lower", *shlex.split(cure), "--format", "latex").stdout
    assert r"3 & =A\_1 & 3.00 & 0.8500 (3) & 626.2500 (3)" in latex
    rows = csv.DictReader(io.StringIO(cli("rank", path, "--higher", "my*", "--format", "csv").stdout))
    assert [(row["rank"], row["team"]) for row in rows] == [("1", "B"), ("2", "'=A_1"), ("3", "C")]


def test_a_missing_distance_is_worse_than_any_unless_a_value_is_stated(ranked):
    text = TABLE.replace("B,2,0.6,3\n", "").replace("C,1,0.5,4", "C,1,0.5,")
    board = ranked(text, "hd95")
    assert board.ranks == {"A": 1, "B": 2, "C": 3}
    assert "--worst hd95=NUMBER" in board.notes[-1]
    with pytest.raises(InputError, match=r"would help it\. Give worst=\{\"hd95\": 1250\.5\}"):
        ranked(text, "hd95", worst={"hd95": 374})
    assert ranked(text, "hd95", worst={"hd95": 1250.5}).scores["hd95"]["B"] == (1250.5 + 1.5) / 2


def test_a_column_of_classes_gives_a_criterion_for_each(ranked):
    text = "team,case,region,dice\nA,1,WT,0.9\nA,1,ET,0.1\nA,2,WT,0.9\nA,2,ET,\nB,1,WT,0.8\nB,1,ET,0.7\nB,2,WT,0.8\n"
    assert ranked(text).scores == {"dice@WT": {"A": 0.9, "B": 0.8}, "dice@ET": {"A": 0.1, "B": 0.7}}
    assert ranked(text, "dice@ET").ranks == {"B": 1, "A": 2}


def test_leaving_out_a_case_does_not_help_where_the_others_tie(ranked):
    """challengeR would give D the rank 3 in place of 4."""
    text = "team,case,dice\nA,1,0.9\nB,1,0.5\nC,1,0.5\nD,1,\n"
    assert ranked(text, scheme="mean_rank").scores["dice"]["D"] == 4


def test_giving_up_a_narrow_lead_wins_no_test(ranked):
    """With the first case as a tie at 0, the signed-rank test would drop it and find A significantly better."""
    leads = [1, *range(-7, -1), *range(8, 15)]
    rows = [
        f"A,{case},{(20 * bool(case) + lead) / 100}\nB,{case},{0.2 * bool(case)}" for case, lead in enumerate(leads)
    ]
    whole = "\n".join(["team,case,dice", *rows])
    without = whole.replace("A,0,0.01\n", "")
    assert [ranked(text, scheme="significance").ranks["B"] for text in (whole, without)] == [1, 1]
    assert ranked(without, scheme="significance", worst={"dice": 0}).ranks["B"] == 2


def test_breaking_a_tie_of_differences_escapes_no_test(ranked):
    """Four equal leads give p = 0.036, and four unequal ones p = 0.0502."""
    whole = "team,case,dice\nA,0,1\nB,0,1\n" + "".join(f"B,{case},{case / 8 + 0.25}\n" for case in range(1, 5))
    own = [f"A,{case},{case / 8}\n" for case in range(1, 5)]
    for kept in range(5):
        assert ranked(whole + "".join(own[:kept]), scheme="significance").ranks == {"B": 1, "A": 2}


def test_wins_that_a_team_hands_to_one_rival_do_not_lift_it_past_another(ranked):
    """Without its last case, A loses to B on Dice. That puts C second there, and level with A by the mean of ranks."""
    dice = {"A": [1, 1, 50, 50, 1, 99], "B": [31, 31, 51, 51, 31, 31], "C": [60, 60, 31, 31, 60, 60], "D": [30] * 6}
    iou = {"A": 4, "B": 1, "C": 3, "D": 2}
    rows = [f"{team},{case},{value}%,{iou[team]}%\n" for team in dice for case, value in enumerate(dice[team])]
    whole = "".join(["team,case,dice,iou\n", *rows])
    before, after = (ranked(text, scheme="significance") for text in (whole, whole.replace("A,5,99%", "A,5,")))
    assert [board.criterion_ranks["dice"]["C"] for board in (before, after)] == [1, 2]
    assert before.overall == pytest.approx({"A": 3 / 6, "C": 3 / 6, "B": 1 / 6, "D": 1 / 6})
    assert after.overall == pytest.approx({"A": 3 / 6, "C": 3 / 6, "B": 2 / 6, "D": 1 / 6})
    assert before.ranks["A"] == after.ranks["A"]


def assert_no_better(before, after):
    for name, ranks in after.criterion_ranks.items():
        assert ranks["A"] >= before.criterion_ranks[name]["A"]
    assert after.ranks["A"] >= before.ranks["A"]


@pytest.mark.parametrize("scheme", SCHEMES)
@given(st.integers(0, 10**6))
def test_leaving_out_a_row_never_helps(scheme, seed):
    random = np.random.default_rng(seed)
    rows = [
        f"{team},{case},{random.integers(0, 8) / 10 + skill},{random.integers(0, 9) ** 3}"
        for team, skill in zip("ABCD", random.integers(0, 3, 4) / 10, strict=True)
        for case in range(10)
        if team == "D" or case < 2 or random.random() > 0.1
    ]
    own = [row for row in rows if row.startswith("A")]
    dropped = set(random.choice(own, random.integers(1, min(4, len(own))), replace=False))
    with tempfile.TemporaryDirectory() as folder:
        before, after = (
            segassay.rank(write(Path(folder, "t.csv"), "\n".join(["team,case,dice,hd95", *kept])), scheme=scheme)
            for kept in (rows, [row for row in rows if row not in dropped])
        )
    assert_no_better(before, after)


def board_of(truths, teams, protocol, **rules):
    """Score label maps in this process. A prediction of None is a case that was left out."""
    metrics = bind_metrics(load_registry(), ["dice", "hd95"])
    methods = {}
    for team, predictions in teams.items():
        records = {}
        for case, (prediction, truth) in enumerate(zip(predictions, truths, strict=True)):
            panel = Panel(Mask(truth if prediction is None else prediction), [Mask(truth)], protocol)
            failed = [failure(bound, panel, "missing") for bound in metrics]
            records[str(case)] = failed if prediction is None else measure(panel, metrics)
        methods[team] = MethodScores({"": Variants({"": Scores(ScoringConfig(protocol, metrics), records)})})
    return Leaderboard(RunSource.of(CampaignResults(methods, {}, Path(), {}).to_run()), Rules(**rules))


PROTOCOLS = [
    Protocol(task="binary"),
    Protocol(task="semantic"),
    Protocol(task="semantic", classes={1: "1", 2: "2"}, label_groups={"whole": (1, 2), "core": (2,)}),
]


def random_maps(random, protocol, cases=5):
    """Maps that often lack a class, or hold nothing."""
    most = 1 if protocol.task == "binary" else 2
    return [random.integers(0, random.integers(0, most + 1) + 1, (2, 3)).astype(np.uint8) for _ in range(cases)]


@given(st.integers(0, 10**6), st.sampled_from(PROTOCOLS), st.sampled_from(SCHEMES), st.booleans())
def test_leaving_out_a_case_of_a_run_never_helps(seed, protocol, scheme, average_classes):
    random = np.random.default_rng(seed)
    truths, teams = random_maps(random, protocol), {team: random_maps(random, protocol) for team in "ABC"}
    truths[0] = np.array([[0, 1, 1], [0, 1, 1 + (protocol.task != "binary")]], np.uint8)
    before = board_of(truths, teams, protocol, scheme=scheme, average_classes=average_classes)
    teams["A"][random.integers(5)] = None
    after = board_of(truths, teams, protocol, scheme=scheme, average_classes=average_classes)
    assert_no_better(before, after)


@given(st.integers(0, 10**6), st.sampled_from(PROTOCOLS))
def test_every_team_is_averaged_over_all_cases(seed, protocol):
    random = np.random.default_rng(seed)
    truths, teams = random_maps(random, protocol), {team: random_maps(random, protocol) for team in "AB"}
    truths[0] = np.array([[0, 1, 1], [0, 1, 1 + (protocol.task != "binary")]], np.uint8)
    teams["B"][1] = None
    named = {f"dice@{name}": labels for name, labels in (protocol.label_groups or {"1": [1], "2": [2]}).items()}

    def dice(prediction, truth, labels):
        if prediction is None:
            return 0
        predicted, true = np.isin(prediction, labels), np.isin(truth, labels)
        return 2 * (predicted & true).sum() / (predicted.sum() + true.sum()) if (predicted | true).any() else 1

    found = board_of(truths, teams, protocol, metrics=("dice",)).scores
    for name, labels in ({"dice": [1]} if protocol.task == "binary" else named).items():
        means = {
            team: np.mean([dice(*pair, labels) for pair in zip(teams[team], truths, strict=True)]) for team in teams
        }
        assert found[name] == pytest.approx(means)


def test_an_invented_label_adds_no_criterion():
    truth, invented = np.array([[[0, 0, 0, 1, 1]], [[7, 0, 0, 1, 1]]], np.uint8)
    board = board_of([truth], {"A": [truth], "B": [invented]}, PROTOCOLS[1], metrics=("dice",))
    assert list(board.scores) == ["dice@1"]


CAMPAIGN = """
    metrics = ["dice", "hd95:convention=medpy"]
    classes = "1+2=whole,2=core"
    missing = "worst"
    baselines = false
    [leaderboard]
    scheme = "mean_rank"
    metrics = ["dice", "hd95@core"]
    [dataset]
    name = "folder"
    truth = "truth"
    [methods.exact]
    predictions = "exact"
    [methods.shifted]
    predictions = "shifted"
"""


def test_a_campaign_states_its_leaderboard(tmp_path):
    for case in range(4):
        truth = np.array([[0, 0, 1, 1, 2, 2, 0, 0]] * 3) % (3 if case else 2)
        save(tmp_path / "truth" / f"{case}.png", truth)
        save(tmp_path / "shifted" / f"{case}.png", np.roll(truth, 1, axis=1))
        if case:
            save(tmp_path / "exact" / f"{case}.png", truth)
    printed = cli("run", write(tmp_path / "c.toml", CAMPAIGN), "-o", tmp_path / "out", "--jobs", 1, status=1).stdout
    assert "Leaderboard by mean_rank over 4 cases" in printed
    board = segassay.rank(tmp_path / "out")
    names = ["dice@whole", "dice@core", "hd95:convention=medpy@core"]
    assert board.scores == {name: {"exact": 1.25, "shifted": 1.75} for name in names}
    assert segassay.rank(tmp_path / "out" / "results.csv", "dice@core", scheme="mean").scores == {
        "dice@core": {"exact": 0.75, "shifted": 0.625}
    }
    page = html.parse(tmp_path / "out" / "report.html").getroot()
    assert [title.text for title in page.xpath("//h2")[:2]] == ["Findings", "Leaderboard"]
    assert "Kendall's tau-b" in page.text_content()
    assert list((tmp_path / "out" / "report").glob("figure-*-leaderboard-bootstrap.svg"))
    latex = (tmp_path / "out/report/tables/leaderboard.tex").read_text("utf-8")
    assert r"\multicolumn{2}{c}{dice} & \multicolumn{1}{r}{hd95:convention=medpy}" in latex
    assert r"1 & exact & 1.25 & \textbf{1.25 (1)}" in latex
    assert (
        "The mean of all their ranks decides"
        in (tmp_path / "out/report/tables.md").read_text("utf-8").partition("\n")[0]
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [('scheme = "best"', "one of mean, median"), ('metrics = ["iou"]', "Unknown metric 'iou'"), ("tie = 1", "'ties'")],
)
def test_a_wrong_leaderboard_is_refused_before_any_work(project, line, message):
    project.campaign(f"[methods.kmeans]\n[leaderboard]\n{line}")
    with pytest.raises(InputError, match=message):
        project.run()
    assert not project.output.exists()
