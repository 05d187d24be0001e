"""What describes the data is still true after an edit, or is left out by name."""

import json
import subprocess

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import robospool
from support.coded_pictures import declare, with_videos
from support.command import check, convert, run
from support.plain_lerobot import make_lerobot, numpy_statistics, read_meta, read_table


def walk(number, length=12):
    """The state drifts far from zero, and the action stays near it. `at` tells the episode and the step."""
    random = np.random.default_rng(number)
    state = (20 + random.normal(size=(length, 3)).cumsum(axis=0)).astype(np.float32)
    action = state + random.normal(size=(length, 3)).astype(np.float32)
    return {"action": action, "observation.state": state, "at": 100 * number + np.arange(length)}


def make(path, numbers=range(3), **options):
    return make_lerobot(path, [walk(number) for number in numbers], **options)


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def write_json(path, value):
    path.write_text(json.dumps(value, default=np.ndarray.tolist))


def through(route, source, tmp_path, *options):
    """Edits in LeRobot, or on the way to another format and then back."""
    if route == "lerobot":
        return convert(source, tmp_path / "out", *options)
    return convert(
        convert(source, tmp_path / "other", "--to", route, *options), tmp_path / "out", "--to", "lerobot-v2.1"
    )


ROUTES = pytest.mark.parametrize("route", ["lerobot", "rlds", "hf-parquet"])


@ROUTES
def test_every_instruction_and_the_licence_survive(tmp_path, route):
    source = make(tmp_path / "d", fields=[{}, {"tasks": ["do it", "get it done"]}, {}])
    (source / "README.md").write_text("---\nlicense: 'cc-by-4.0' # ours\n---\n")
    out = through(route, source, tmp_path, "--drop-episodes", 0)
    assert [line["tasks"] for line in read_meta(out, "episodes.jsonl")] == [["do it", "get it done"], ["do it"]]
    assert read_meta(out, "robospool.json")["license"] == "cc-by-4.0"
    assert read_table(convert(out, tmp_path / "v3", "--to", "lerobot"), "meta/episodes")["tasks"][0][1] == "get it done"
    assert read_meta(convert(out, tmp_path / "new", "--task", "wipe"), "episodes.jsonl")[0]["tasks"] == ["wipe"]


def test_a_task_without_its_text_is_an_error(tmp_path):
    source = make(tmp_path / "d", [0], fields=[{"tasks": []}])
    write_lines(source / "meta/tasks.jsonl", [{"task_index": 0, "text": "do it"}])
    assert "no task 0" in run("convert", source, "-o", tmp_path / "out", status=3).stderr


def test_a_tensor_shaped_like_a_picture_stays_a_tensor(tmp_path):
    taxels = np.random.default_rng(0).integers(0, 256, (3, 16, 16, 3), np.uint8)
    out = convert(make_lerobot(tmp_path / "d", [{"taxels": taxels}]), tmp_path / "out", "--to", "lerobot")
    convert(tmp_path / "d", out, "--append")
    assert read_meta(out, "info.json")["features"]["taxels"]["dtype"] == "uint8"
    assert read_table(out)["taxels"] == 2 * taxels.tolist()


@pytest.mark.parametrize("b_frames", [0, 2])
def test_a_cut_between_key_frames_keeps_every_pixel(tmp_path, b_frames):
    source = with_videos(tmp_path / "d", 30, {"cam": (f"-c:v libx264 -g 10 -bf {b_frames} -sc_threshold 0", 0)})
    out = tmp_path / "out"
    done = run("convert", source, source, "-o", out, "--to", "lerobot", "--trim", "13:25")
    assert "lead-in" in done.stdout + done.stderr
    for episode in robospool.open(out):
        np.testing.assert_array_equal(episode["cam"], robospool.open(source)[0]["cam"][13:25])
    assert read_table(out, "meta/episodes")["videos/cam/from_timestamp"][0] == pytest.approx(0.3)
    assert not [finding for finding in check(out) if finding["code"].startswith("video")]


def test_copied_sound_is_declared(tmp_path):
    source = with_videos(tmp_path / "d", 10, {"cam": ("-c:v libx264", 0)})
    video, loud = source / "videos/cam/0.mp4", tmp_path / "loud.mp4"
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", video, *["-f", "lavfi", "-i", "sine=d=1", "-c:v", "copy"], loud], check=True
    )
    loud.replace(video)
    info = read_meta(convert(source, tmp_path / "out", "--to", "lerobot"), "info.json")["features"]["cam"]["info"]
    assert (info["has_audio"], info["audio.codec"], info["audio.channels"]) == (True, "aac", 1)


@ROUTES
def test_tables_follow_their_episodes(tmp_path, route):
    source = make(tmp_path / "d")
    labels = [{"episode_index": 2, "tags": ["a"], "length": 12}, {"episode_index": 1, "ok": True, "length": 12}]
    write_lines(source / "meta/labels.jsonl", labels)
    (source / "meta/who.csv").write_bytes(b'\xef\xbb\xbfepisode;badge\r\n0;001\r\n2;"0;7"\r\n')
    write_json(source / "meta/good.json", [{"episode_index": 2}])
    spans = {"episode_index": [1, 1, 1], "start_frame": [0, 3, 8], "end_frame": [3, 8, 12], "skill": list("abc")}
    pq.write_table(pa.table(spans), source / "meta/spans.parquet")
    write_lines(source / "meta/grasps.jsonl", [{"episode_index": 2, "frame_index": 7, "object": "cup"}])

    out = through(route, source, tmp_path, "--drop-episodes", 0, "--trim", "4:")
    assert read_meta(out, "labels.jsonl") == [
        {"episode_index": 0, "ok": True, "length": 8},
        {"episode_index": 1, "tags": ["a"], "length": 8},
    ]
    assert (out / "meta/who.csv").read_text() == 'episode;badge\n1;"0;7"\n'
    assert read_meta(out, "good.json") == [{"episode_index": 1}]
    moved = {"episode_index": [0, 0], "start_frame": [0, 4], "end_frame": [4, 8], "skill": list("bc")}
    assert pq.read_table(out / "meta/spans.parquet").to_pydict() == moved
    assert read_meta(out, "grasps.jsonl") == [{"episode_index": 1, "frame_index": 3, "object": "cup"}]
    assert set(read_meta(out, "episodes.jsonl")[0]) == {"episode_index", "tasks", "length"}


def test_tables_follow_merging_and_appending(tmp_path):
    plain, labelled = make(tmp_path / "a", [0]), make(tmp_path / "b", [1])
    write_lines(labelled / "meta/labels.jsonl", [{"episode_index": 0, "ok": True}])
    run("convert", plain, labelled, "-o", out := tmp_path / "out")
    for source in (plain, labelled):
        convert(source, out, "--append")
    assert read_meta(out, "labels.jsonl") == [{"episode_index": number, "ok": True} for number in (1, 3)]


def test_scores_stay_with_their_steps(tmp_path):
    source = make(tmp_path / "d")
    steps = np.arange(12)
    scores = pa.table({"index": 24 + steps, "episode_index": [2] * 12, "frame_index": steps, "reward": 200.0 + steps})
    scored = json.dumps({"repo_id": "a/b", "total_episodes": 3, "total_frames": 36})
    (source / "scores").mkdir()
    footer = {"lerobot.scores.format": "lerobot.scores", "lerobot.scores.dataset": scored}
    pq.write_table(scores.replace_schema_metadata(footer), source / "scores/judge.parquet")

    out = convert(source, tmp_path / "out", "--to", "lerobot", "--drop-episodes", 0, "--resample", 5)
    convert(make(tmp_path / "more", [5], fps=5), out, "--append")
    scores, rows = pq.read_table(out / "scores/judge.parquet"), read_table(out)
    assert scores["reward"].to_pylist() == [rows["at"][row] for row in scores["index"].to_pylist()] == rows["at"][6:12]
    assert scores["frame_index"].to_pylist() == list(range(6))
    assert json.loads(scores.schema.metadata[b"lerobot.scores.dataset"])["total_frames"] == 12
    assert not [name for name in rows if "judge" in name]


def test_subtask_tables_are_united(tmp_path):
    for name, texts in {"a": ["reach", "grasp"], "b": ["grasp", "pour"], "c": ["wipe", "reach"]}.items():
        root = make_lerobot(tmp_path / name, [{"subtask_index": np.array([0, 1])}])
        pq.write_table(pa.table({"subtask_index": [0, 1], "subtask": texts}), root / "meta/subtasks.parquet")
    run("convert", tmp_path / "a", tmp_path / "b", "-o", out := tmp_path / "out")
    convert(tmp_path / "c", out, "--append")
    texts = pq.read_table(out / "meta/subtasks.parquet")["subtask"].to_pylist()
    assert [texts[i] for i in read_table(out)["subtask_index"]] == ["reach", "grasp", "grasp", "pour", "wipe", "reach"]


def test_subtask_ranges_in_the_episode_list_follow_a_trim(tmp_path):
    ranges = [{"start": 0, "end": 6, "text": "reach"}, {"start": 6, "end": 12, "text": "lift", "by": {"id": 1}}]
    sarm = {"names": ["reach", "lift"], "start_frames": [0, 6], "end_frames": [5, 11]}
    fields = {"sub_tasks": ranges} | {f"sparse_subtask_{key}": value for key, value in sarm.items()}
    source = make(tmp_path / "d", [0], fields=[fields])
    write_json(source / "meta/temporal_proportions_sparse.json", {"reach": 0.5, "lift": 0.5})
    out = convert(
        convert(source, tmp_path / "v3", "--to", "lerobot", "--trim", "4:"), tmp_path / "out", "--to", "lerobot-v2.1"
    )
    (line,) = read_meta(out, "episodes.jsonl")
    assert line["sub_tasks"] == [ranges[0] | {"end": 2}, ranges[1] | {"start": 2, "end": 8}]
    assert (line["sparse_subtask_start_frames"], line["sparse_subtask_end_frames"]) == ([0, 2], [1, 7])
    assert read_meta(out, "temporal_proportions_sparse.json") == pytest.approx({"reach": 1 / 6, "lift": 5 / 6})


@ROUTES
def test_modality_follows_recipes_and_renames(tmp_path, route):
    source = make(tmp_path / "d")
    ranges = {"left": {"start": 0, "end": 1}, "right": {"start": 1, "end": 3}}
    annotation = {"task": {"original_key": "task_index"}}
    write_json(source / "meta/modality.json", {"state": ranges, "action": ranges, "annotation": annotation})
    (recipe := tmp_path / "r.toml").write_text('[[feature]]\nname = "action"\nfrom = ["action[1:3]", "action[0]"]\n')
    out = through(route, source, tmp_path, "--recipe", recipe, "--rename", "observation.state=joints")
    assert read_meta(out, "modality.json") == {
        "state": {name: entry | {"original_key": "joints"} for name, entry in ranges.items()},
        "action": {"left": {"start": 2, "end": 3}, "right": {"start": 0, "end": 2}},
        "annotation": annotation,
    }


def test_a_file_that_may_be_stale_is_left_out_by_name(tmp_path):
    source = make(tmp_path / "d")
    write_json(source / "meta/review.json", {"bad_episodes": [1]})
    write_json(source / "meta/lens.json", {"fx": 600})
    assert read_meta(convert(source, tmp_path / "copy"), "review.json") == {"bad_episodes": [1]}
    assert "review.json" in run("convert", source, "-o", tmp_path / "out", "--drop-episodes", 0).stderr
    assert not (tmp_path / "out/meta/review.json").exists()
    assert read_meta(tmp_path / "out", "lens.json") == {"fx": 600}


def chunks(numbers, size=4, mask=(1, 1, 1)):
    """[starts, size, 3] of the action less the state at the chunk's start."""
    return np.array(
        [
            one["action"][t : t + size].astype(float) - one["observation.state"][t] * np.array(mask)
            for one in map(walk, numbers)
            for t in range(13 - size)
        ]
    )


def assert_close(found, expected):
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, atol=1e-5, err_msg=name)


def test_lerobots_relative_statistics_stay_relative(tmp_path):
    def expected(numbers):
        values = chunks(numbers, mask=(1, 1, 0)).reshape(-1, 3)
        return numpy_statistics(values) | {"count": [len(values)]}

    source = convert(make(tmp_path / "plain"), tmp_path / "d", "--to", "lerobot")
    write_json(source / "meta/stats.json", read_meta(source, "stats.json") | {"action": expected(range(3))})
    assert not [finding for finding in check(source) if finding["code"].startswith("stats")]
    run("stats", source, "--write")
    assert_close(read_meta(source, "stats.json")["action"], expected(range(3)))
    out = convert(source, tmp_path / "out", "--drop-episodes", 0)
    assert_close(read_meta(out, "stats.json")["action"], expected([1, 2]))
    convert(make(tmp_path / "more", [7]), out, "--append")
    assert_close(read_meta(out, "stats.json")["action"], expected([1, 2, 7]))


def test_groots_relative_statistics_are_made_anew_or_left_out(tmp_path):
    def expected(numbers):
        measured = numpy_statistics(chunks(numbers)[..., :2].reshape(-1, 8))
        return {name: measured[name].reshape(4, 2) for name in ("min", "max", "mean", "std", "q01", "q99")}

    source = make(tmp_path / "d")
    ranges = {"arm": {"start": 0, "end": 2}, "hand": {"start": 2, "end": 3}}
    write_json(source / "meta/modality.json", {"state": ranges, "action": ranges})
    unknown = {name: [[77.0]] for name in ("min", "max", "mean", "std")}
    write_json(source / "meta/relative_stats.json", {"arm": expected(range(3)), "hand": unknown})
    stored = read_meta(source, "relative_stats.json")
    assert read_meta(convert(source, tmp_path / "copy"), "relative_stats.json") == stored
    assert "'hand'" in run("convert", source, "-o", out := tmp_path / "out", "--drop-episodes", 0).stderr
    assert list(read_meta(out, "relative_stats.json")) == ["arm"]
    assert_close(read_meta(out, "relative_stats.json")["arm"], expected([1, 2]))
    convert(make(tmp_path / "more", [7]), out, "--append")
    assert_close(read_meta(out, "relative_stats.json")["arm"], expected([1, 2, 7]))


def test_writing_statistics_mends_those_that_lerobot_for_v21_reads(tmp_path):
    root = convert(make(tmp_path / "plain"), tmp_path / "d")
    lines = read_meta(root, "episodes_stats.jsonl")
    stale = json.loads(json.dumps(lines))
    stale[1]["stats"]["action"]["mean"] = [0, 0, 0]
    write_lines(root / "meta/episodes_stats.jsonl", stale)
    run("stats", root, "--write")
    assert read_meta(root, "episodes_stats.jsonl") == lines
    assert read_meta(root, "robospool-old-episodes_stats-1.jsonl") == stale


def test_a_tensor_of_the_writer_is_no_camera(tmp_path):
    with robospool.Writer(tmp_path / "d", fps=10, features={"taxels": ("uint8", (16, 16, 3))}) as writer:
        writer.add_episode({"taxels": np.ones((2, 16, 16, 3), np.uint8)}, task="touch")
    assert not robospool.open(tmp_path / "d").cameras


def test_language_rows_follow_a_renamed_camera_and_allow_appending(tmp_path):
    features = {"top": ("image", (16, 16, 3))}
    with robospool.Writer(root := tmp_path / "d", fps=10, features=features) as writer:
        writer.add_episode({"top": np.zeros((2, 16, 16, 3), np.uint8)}, task="look")
    (file,) = root.glob("data/*/*")
    question = {"role": "user", "content": "what is it?", "style": "vqa", "camera": "top"}
    table = pq.read_table(file).replace_schema_metadata(None)
    pq.write_table(table.append_column("language_events", pa.array([[], [question]])), file)
    declare(root, {"language_events": {"dtype": "language", "shape": [1], "names": None}})
    with robospool.Writer(root, append=True) as writer:
        writer.add_episode({"top": np.zeros((1, 16, 16, 3), np.uint8)}, task="look")
    assert read_table(root)["language_events"] == [[], [question], []]
    out = convert(root, tmp_path / "out", "--rename", "top=overhead")
    assert read_table(out)["language_events"] == [[], [question | {"camera": "overhead"}], []]


def test_a_take_that_is_cut_in_two_keeps_its_pictures_and_rows(tmp_path):
    pictures = np.arange(12, dtype=np.uint8)[:, None, None, None].repeat(16, 1).repeat(16, 2).repeat(3, 3)
    source = convert(make_lerobot(tmp_path / "a", [walk(0) | {"top": pictures}]), tmp_path / "d", "--codec", "png")
    write_lines(source / "meta/labels.jsonl", [{"episode_index": 0, "room": "lab"}])
    (edits := tmp_path / "edits.csv").write_text("episode,start,end\n0,1,4\n0,8,12\n")
    out = convert(source, tmp_path / "out", "--edits", edits)
    for episode, steps in zip(robospool.open(out), ([1, 2, 3], [8, 9, 10, 11]), strict=True):
        assert episode["at"].tolist() == episode["top"][:, 0, 0, 0].tolist() == steps
    assert read_meta(out, "labels.jsonl") == [{"episode_index": number, "room": "lab"} for number in (0, 1)]


def test_a_table_as_people_type_it_is_never_stale(tmp_path):
    source = make(tmp_path / "d")
    (source / "meta/typed.csv").write_text("Episode Index,Start Frame,what\n1,6,cup\n")
    (source / "meta/titled.csv").write_text("Review\nEpisode,what\n1,cup\n")
    (source / "meta/steps.csv").write_text("episode,step,what\n1,6,cup\n")
    done = run("convert", source, "-o", out := tmp_path / "out", "--drop-episodes", 0, "--trim", "4:")
    assert (out / "meta/typed.csv").read_text() == "Episode Index,Start Frame,what\n0,2,cup\n"
    for name in ("titled.csv", "steps.csv"):
        assert name in done.stderr
        assert not (out / "meta" / name).exists()


def test_objects_keyed_by_episode_and_nested_ranges_follow(tmp_path):
    def ranges(cut):
        return [{"start_frame": 0, "end_frame": 8 - cut, "text": "a"}, {"start_frame": 8 - cut, "end_frame": 12 - cut}]

    def label_info(cut):
        return {"by": "kim", "action_config": ranges(cut), "grasp": {"start_frame": 7 - cut}}

    source = make(tmp_path / "d", fields=3 * [{"label_info": label_info(0)}])
    write_json(source / "meta/quality.json", {str(number): {"grade": number} for number in range(3)})
    write_json(source / "meta/notes.json", {"episode_002": "shaky"})
    write_json(source / "meta/skills.json", {"0": "reach", "1": "lift"})
    noted = {"episode_index": 1, "subtasks": ranges(0), "timestamp": 1_798_000_000.5}
    write_lines(source / "meta/annotations.jsonl", [noted])

    done = run("convert", source, "-o", out := tmp_path / "out", "--drop-episodes", 0, "--trim", "5:")
    assert read_meta(out, "quality.json") == {"0": {"grade": 1}, "1": {"grade": 2}}
    assert read_meta(out, "notes.json") == {"episode_001": "shaky"}
    assert read_meta(out, "annotations.jsonl") == [noted | {"episode_index": 0, "subtasks": ranges(5)}]
    assert "skills.json" in done.stderr
    back = convert(convert(out, tmp_path / "v3", "--to", "lerobot"), tmp_path / "back", "--to", "lerobot-v2.1")
    for root in (out, back):
        line = {"episode_index": 0, "tasks": ["do it"], "length": 7, "label_info": label_info(5)}
        assert read_meta(root, "episodes.jsonl")[0] == line
