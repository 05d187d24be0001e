"""An episode's CSV file, as programs and spreadsheets save it."""

import numpy as np
import pytest
from PIL import Image

import robospool
from support.episode_folders import frames

PLAIN = "time,q0,q1,note\n0.0,1.5,-2,a b\n0.1,1.25,3,c\n0.2,1.125,4e-3,d\n"
GERMAN = PLAIN.replace(",", ";").replace(".", ",")
FORMS = {
    "plain": PLAIN,
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "utf-16": PLAIN.replace(",", "\t").encode("utf-16"),
    "decimal commas": GERMAN,
    "named delimiter": "sep=;\n" + GERMAN,
    "title": "Take 7,,,\n,,,\n" + PLAIN + ",,,\n\n",
    "comments": "# robot: arm 2\n# " + PLAIN,
    "spaces": PLAIN.replace(",", ", "),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in PLAIN.splitlines()),
    "row labels": "".join(f"{i - 1 if i else ''},{line}\n" for i, line in enumerate(PLAIN.splitlines())),
    "trailing delimiter": PLAIN.replace("\n", ",\n"),
    "other order": "q1,note,q0,time\n-2,a b,1.5,0.0\n3,c,1.25,0.1\n4e-3,d,1.125,0.2",
}
REFUSED = {
    "line 4 has 2 cells": PLAIN[:-10],
    "line 3: 'oops'": PLAIN.replace("1.25", "oops"),
    "line 2: '#DIV/0!'": PLAIN.replace("0.0,", "#DIV/0!,"),
    "second header": PLAIN.replace("note\n", "note\ns,rad,rad,text\n"),
    "two columns 'q0'": PLAIN.replace("q1", "q0"),
    "thousands or decimals": "q0;q1\n1.200;3\n4;5\n6;7\n",
    "not a plain number": 'q0,q1\n"1,200.5",3\n"4,000.5",5\n"6,000.5",7\n',
    "neither UTF-8": PLAIN.replace("a b", "é").encode("cp1252"),
    "never closed": PLAIN.replace("a b", '"a b'),
    "no rows": "q0,q1\n",
}


def opened(folder, content):
    (folder / "steps.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    for i, picture in enumerate(frames(3)):
        Image.fromarray(picture).save(folder / f"{i}.png")
    return robospool.open(folder)


@pytest.mark.parametrize("form", FORMS)
def test_it_is_read_the_same(tmp_path, form):
    dataset = opened(tmp_path, FORMS[form])
    np.testing.assert_array_equal(dataset[0]["q"], [[1.5, -2], [1.25, 3], [1.125, 0.004]])
    assert list(dataset[0]["note"]) == ["a b", "c", "d"] and dataset.fps == 10


@pytest.mark.parametrize("cause", REFUSED)
def test_it_is_refused_by_cause(tmp_path, cause):
    with pytest.raises(robospool.Error, match=cause):
        opened(tmp_path, REFUSED[cause])


def test_an_empty_cell_is_no_zero(tmp_path):
    np.testing.assert_array_equal(opened(tmp_path, "x,y\n1,\n,2\n3,#N/A\n")[0]["y"], [np.nan, 2, np.nan])
