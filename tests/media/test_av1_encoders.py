from support.command import convert, run


def test_encoders_that_open_and_close_beside_each_other_give_the_bytes_of_one_thread(tmp_path):
    """SVT-AV1 before version 4 refills shared tables on each opening, which crashes the encoders that are at work."""
    run("sample", "--like", "droid", "--episodes", 4, "--steps", 12, "--picture-size", "64x64", "-o", tmp_path / "in")

    def videos(threads):
        options = ("--to", "lerobot", "--codec", "av1", "--gop", 9, "--threads", threads)
        written = convert(tmp_path / "in", tmp_path / str(threads), *options)
        return {file.relative_to(written): file.read_bytes() for file in written.rglob("*.mp4")}

    alone = videos(1)
    assert len(alone) >= 3
    assert videos(8) == alone
