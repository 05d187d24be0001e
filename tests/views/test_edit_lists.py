"""Edit lists: what their rows do, and the forms in which people save them."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import robospool
from support.command import check, convert, run
from support.plain_lerobot import make_lerobot, read_meta

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")

CAMERA = "observation.images.top"
LENGTH = 20

CLEAN = """episode,start,end,task,drop,success,speed
0,3,0.8s,,,true,0.5
1,,10,"saisis, puis pose le café",,false,
1,10,,wipe,,true,2
2,,,,true,,
"""
# The episode, its steps, its task and the two fields.
EXPECTED = [
    (0, range(3, 8), "do it", True, 0.5),
    (1, range(10), "saisis, puis pose le café", False, np.nan),
    (1, range(10, 20), "wipe", True, 2),
    (3, range(20), "do it", None, np.nan),
]
ROWS = [
    {"episode": 0, "start": 3, "end": "0.8s", "success": True, "speed": 0.5},
    {"episode": 1, "end": 10, "task": "saisis, puis pose le café", "success": False},
    {"episode": 1, "start": 10.0, "end": None, "task": "wipe", "success": "true", "speed": 2},
    {"Episode": 2, "DROP": True},
]
GERMAN = """Episode;Start;End;Task;Drop;Success;Speed
0;3;0,8s;;;WAHR;0,5
1;;10;saisis, puis pose le café;;FALSCH;
1;10,0;;wipe;;WAHR;2
2;;;;WAHR;;
"""
TABS = GERMAN.replace(";", "\t")
LINES = CLEAN.splitlines()

FORMS = {
    "clean.csv": CLEAN.encode(),
    "mark-and-crlf.csv": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old-mac.csv": CLEAN.replace("\n", "\r").encode(),
    "no-last-break.csv": CLEAN.rstrip().encode(),
    "semicolons.csv": GERMAN.encode(),
    "sep.csv": ("sep=;\n" + GERMAN).encode(),
    "tabs.tsv": TABS.encode(),
    "unicode.txt": TABS.replace("\n", "\r\n").encode("utf-16"),
    "big-endian.txt": ("\ufeff" + TABS).encode("utf-16-be"),
    "title.csv": ('[Review] of each episode, "Tuesday\n,,,\n\n' + CLEAN).encode(),
    "empty-rows.csv": CLEAN.replace("\n", "\n,,,,,,\n\n").encode(),
    "empty-columns.csv": "\n".join([f",{LINES[0]},,notes", *(f",{line},," for line in LINES[1:])]).encode(),
    "short-rows.csv": "\n".join(line.rstrip(",") for line in LINES).encode(),
    "row-labels.csv": "\n".join(f"{i - 1 if i else ''},{line}" for i, line in enumerate(LINES)).encode(),
    "padded.csv": "\n".join([LINES[0].upper().replace(",", " ,\u00a0"), *LINES[1:]]).encode(),
    "capitals.csv": CLEAN.replace("true", "TRUE").replace("false", " False ").encode(),
    "floats.csv": CLEAN.replace("\n1,10", "\n1.0,10.0").replace("false,", "false,NaN").encode(),
    "list.json": json.dumps(ROWS, indent=1).encode(),
    "lines.jsonl": "\n\n".join(map(json.dumps, ROWS)).encode("utf-16"),
}


def takes(root, count=4, **options):
    episodes = [
        {
            "action": np.array([(take, step) for step in range(LENGTH)], np.float32),
            CAMERA: np.arange(LENGTH, dtype=np.uint8).repeat(16 * 16 * 3).reshape(LENGTH, 16, 16, 3) + 50 * take,
        }
        for take in range(count)
    ]
    return make_lerobot(root, episodes, fps=10, **options)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return takes(tmp_path_factory.mktemp("edits") / "source")


def saved(folder, content, name="edits.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return str(folder / name)


def places(dataset):
    return [(int(one["action"][0, 0]), one["action"][:, 1].astype(int).tolist()) for one in dataset]


def assert_edited(dataset):
    assert places(dataset) == [(take, list(steps)) for take, steps, *_ in EXPECTED]
    assert [(one.task, one.metadata["success"]) for one in dataset] == [row[2:4] for row in EXPECTED]
    np.testing.assert_array_equal([one.metadata["speed"] for one in dataset], [row[4] for row in EXPECTED])
    assert {name: field.dtype for name, field in dataset.episode_features.items()} == {
        "success": "bool",
        "speed": "float64",
    }


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same(source, tmp_path, name):
    assert_edited(robospool.open(source, edits=saved(tmp_path, FORMS[name], name)))


def test_parquet_and_rows_in_memory_give_the_same(source, tmp_path):
    columns = {
        "episode": [0, 1, 1, 2],
        "start": [3, np.nan, 10, np.nan],
        "end": ["0.8s", "10", None, None],
        "task": pa.array([None, EXPECTED[1][2], "wipe", None]).dictionary_encode(),
        "drop": [False, False, None, True],
        "success": [True, False, True, None],
        "speed": [0.5, np.nan, 2, None],
        "notes": [None] * 4,
    }
    pq.write_table(pa.table(columns), tmp_path / "edits.parquet")
    assert_edited(robospool.open(source, edits=str(tmp_path / "edits.parquet")))
    assert_edited(robospool.open(source, edits=ROWS))


@pytest.mark.parametrize("target", ["lerobot", "lerobot-v2.1", "rlds", "hf", "hf-parquet"])
def test_pieces_are_written_as_episodes(source, tmp_path, target):
    written = convert(source, tmp_path / "out", "--to", target, "--lossless", "--edits", saved(tmp_path, CLEAN))
    dataset = robospool.open(written)
    assert_edited(dataset)
    for episode, (take, steps, *_) in zip(dataset, EXPECTED, strict=True):
        assert episode[CAMERA][:, 0, 0, 0].tolist() == [50 * take + step for step in steps]
        assert episode["frame_index"].tolist() == list(range(len(steps)))
    assert [finding for finding in check(written) if finding["severity"] == "error"] == []
    assert len(robospool.open(written, where="not success")) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("title\n\nepisode,end\n0,5\n\n4,5\n", "line 6: episode 4 is out of range"),
        ('episode,task\n0,"two\nlines"\n-1,x\n', "line 4: episode -1 is out of range"),
        ("episode,end\n0.5,5\n", "line 2: 'episode' must be a whole number"),
        ("episode,end\n,5\n", "line 2: it has nothing in the column 'episode'"),
        ("episode,end\n0,21\n", "line 2: 'end' is 21, beyond the episode's 20 steps"),
        ("episode,end\n0,1.5\n", "line 2: 'end' must be a whole number of steps, or seconds"),
        ("episode;end\n0;1.000\n", "line 2: the mark in 1.000"),
        ('episode,weight\n0,"1,250"\n', "line 2: the mark in 1,250"),
        ("episode,start,end\n0,5,5\n", "line 2: from step 5 to before step 5"),
        ("episode,drop\n0,perhaps\n", "line 2: 'drop' must be true or false"),
        ("episode,success\n0,true\n1,flase\n", "line 3: 'success' must be true or false"),
        ("episode,speed\n0,0.5\n1,#DIV/0!\n2,3\n", "line 3: 'speed' must be a number"),
        ("episode,task\n0,a\n0,b\n", "line 3: it names the same episode and steps as line 2"),
        ("episode,end,drop\n0,5,\n0,,true\n", "line 3: it drops an episode that another row keeps"),
        ("episode,start,end,drop\n0,,,\n0,5,10,true\n", "line 3: it drops steps that line 2 keeps"),
        ("episode,start,stop\n0,3,9\n", "'stop' would be a new episode field"),
        ("episode,Start Frame\n0,3\n", "'start frame' would be a new episode field"),
        ("episode,time_end\n0,3\n", "'time_end' would be a new episode field"),
        ("episode,end,drop\n0,5,true\n", "line 2: it drops some steps"),
        ("episode,task\n0,pick, then place\n", "line 2: .* column 3, which has no name"),
        ('episode,task\n0,"pick\n1,place\n', "line 2: a quote is opened and never closed"),
        ("episode,split\n0,val\n", "line 2: the episode is in the split train"),
        ("episode,task,Task\n0,a,b\n", "two columns 'task'"),
        ("episode,action\n0,1\n", "each step has a feature of that name"),
        ("take,task\n0,a\n", "no line of it names the column 'episode'"),
        ("", "no line of it names the column 'episode'"),
        (CLEAN.encode("cp1252"), "line 3: its encoding is neither UTF-8"),
        (b"PK\x03\x04", "it is a workbook"),
    ],
)
def test_a_row_that_cannot_apply_is_named(source, tmp_path, content, message):
    with pytest.raises(robospool.UsageError, match=f"edits.csv: .*{message}"):
        robospool.open(source, edits=saved(tmp_path, content))


def test_a_dropped_piece_is_left_out_and_negative_steps_count_from_the_end(source, tmp_path):
    edits = saved(tmp_path, "episode,start,end,drop\n0,,2,\n0,2,-2,x\n0,-2,,no\n1,,5,1\n1,5,,1\n")
    assert places(robospool.open(source, edits=edits, episodes="0:2")) == [(0, [0, 1]), (0, [18, 19])]


def test_other_options_see_the_pieces_and_count_the_old_episodes(source, tmp_path):
    edits = saved(tmp_path, CLEAN)

    def firsts(**options):
        return [(take, steps[0]) for take, steps in places(robospool.open(source, edits=edits, **options))]

    assert firsts(where="success") == [(0, 3), (1, 10)]
    assert firsts(where="length == 10") == [(1, 0), (1, 10)]
    assert firsts(drop_episodes=[1]) == [(0, 3), (3, 0)]
    assert firsts(episodes=[3, 1], trim="2:") == [(3, 2), (1, 2), (1, 12)]
    relabelled = robospool.open(source, edits=edits, task_for={"3": "last"}, reword_task={"wipe": "dry"})
    assert [episode.task for episode in relabelled][2:] == ["dry", "last"]


def test_the_pieces_of_a_take_stay_in_one_split(source, tmp_path):
    rows = [{"episode": take, "start": start, "end": start + 5} for take in range(4) for start in (0, 5, 10)]
    for seed in range(4):
        dataset = robospool.open(source, edits=rows, make_split="val=25%", split_seed=seed)
        assert len({places(dataset)[number][0] for number in dataset.splits["val"]}) == 1
        assert len(dataset.splits["val"]) == 3


def test_fields_keep_their_type_and_an_empty_cell_keeps_their_value(tmp_path):
    fields = [{"Operator": name, "stamp": 2**60 + i} for i, name in enumerate("abc")]
    source = takes(tmp_path / "source", 3, fields=fields)
    edits = saved(tmp_path, f"episode,operator,stamp,serial,length\n0,12,,007,999\n1,,{2**60 + 9},8,999\n")
    assert [episode.metadata for episode in robospool.open(source, edits=edits)] == [
        {"Operator": "12", "stamp": 2**60, "serial": "007"},
        {"Operator": "b", "stamp": 2**60 + 9, "serial": "8"},
        {"Operator": "c", "stamp": 2**60 + 2, "serial": None},
    ]
    with pytest.raises(robospool.UsageError, match="line 2: 'stamp' must be a whole number"):
        robospool.open(source, edits=saved(tmp_path, "episode,stamp\n0,1.15292E+18\n"))


def test_a_task_that_an_episode_starts_with_changes_nothing(tmp_path):
    episode = {"task_index": np.array([0, 1]), "task_embedding": np.ones((2, 4), np.float32)}
    source = make_lerobot(tmp_path / "source", [episode], ["reach", "grasp"])
    same = robospool.open(source, edits=[{"episode": 0, "task": "reach"}])
    assert same[0]["task"] == ["reach", "grasp"]
    assert "task_embedding" in same.features
    other = robospool.open(source, edits=[{"episode": 0, "task": "wave"}])
    assert other[0]["task"] == ["wave", "wave"]
    assert "task_embedding" not in other.features


def test_numbers_run_through_merged_sources(source, tmp_path):
    edits = saved(tmp_path, "episode,end,grade\n5,2,7\n")
    merged = robospool.open([source, source], edits=edits)
    assert merged.lengths.tolist() == [20] * 5 + [2] + [20] * 2
    assert [episode.metadata["grade"] for episode in merged] == [None] * 5 + [7] + [None] * 2


def test_a_job_does_not_resume_under_a_changed_list(source, tmp_path):
    command = ("convert", source, "-o", tmp_path / "out", "--edits", saved(tmp_path, CLEAN), "--part-episodes", 1)
    run(*command, "--shard", "0/2")
    saved(tmp_path, CLEAN.replace("wipe", "mop"))
    assert "the edit list's content" in run(*command, status=(1, 2)).stderr
    saved(tmp_path, CLEAN)
    run(*command)
    assert_edited(robospool.open(tmp_path / "out"))


def test_answers_are_booleans_and_other_text_never_passes_for_true(source, tmp_path):
    edits = saved(tmp_path, "episode,success,axis,verdict\n0,Yes,x,good\n1,n,y,Failure\n")
    assert [take for take, _ in places(robospool.open(source, edits=edits, where="success"))] == [0]
    assert [take for take, _ in places(robospool.open(source, edits=edits, where="axis == 'y'"))] == [1]
    with pytest.raises(robospool.UsageError, match="'Failure' would count as true"):
        robospool.open(source, edits=edits, where="verdict")


@pytest.mark.parametrize("split", ["val", "train[1:]", "val+train"])
def test_the_frame_of_a_split_applies_to_that_split_alone(source, tmp_path, split):
    pytest.importorskip("pandas")
    parted = convert(source, tmp_path / "parted", "--make-split", "val=2:4")
    view = robospool.open(parted, split=split)
    frame = view.to_pandas().assign(take=[take for take, _ in places(view)])
    for edited in (robospool.open(parted, split=split, edits=frame), robospool.open(view, edits=frame)):
        assert [episode.metadata["take"] for episode in edited] == [take for take, _ in places(edited)]
    with pytest.raises(robospool.UsageError, match="made with --split"):
        robospool.open(parted, edits=frame)
    with pytest.raises(robospool.UsageError, match="give --split"):
        robospool.open(parted, edits=frame.drop(columns="episode_digest"))


@pytest.mark.parametrize("change", [lambda action: action[:, ::-1], lambda action: action[:, 1:]])
def test_a_function_does_not_leave_ranges_naming_other_elements(tmp_path, change):
    source = takes(tmp_path / "source", 1)
    ranges = {"action": {"left": {"start": 0, "end": 1}}, "video": {"top": {"original_key": CAMERA}}}
    (source / "meta/modality.json").write_text(json.dumps(ranges))
    with pytest.warns(robospool.DataWarning, match="'left', are left out"):
        mapped = robospool.open(source).map(lambda episode: {"action": change(episode["action"])})
    robospool.convert(mapped, tmp_path / "out")
    written = read_meta(tmp_path / "out", "modality.json")
    assert "left" not in written.get("action", {})
    assert written["video"] == ranges["video"]
