import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from click.testing import CliRunner

import swarmcore as sc
from swarmcore.cli import main
from swarmcore.tools.sweep.design_table import rows_of


class Door(sc.Params):
    width: float = 1


class Echo(sc.World):
    class Params(sc.Params):
        birth_rate: float = 0.5
        size: int = 3
        wrap: bool = False
        name: str = "x"
        mode: Literal["grid", "ring"] = "grid"
        speeds: list[float] = sc.Field([1.0])
        door: Door = Door()
        limit: int | None = 5
        data: Path | None = None

    default_steps = 1

    def step(self):
        pass

    def metrics(self):
        p = self.params
        return {"product": p.birth_rate * p.size, "read": p.data and p.data.read_text()}


def swept(settings, **options):
    with ThreadPoolExecutor(1) as executor:
        return sc.sweep(Echo, settings=settings, seed=1, executor=executor, **options)


def read(design):
    return [changes for _, changes in rows_of(design, Echo.Params, lambda: ["host"])]


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "d.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "d.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "birth_rate,size\n0.25,10\n1.125,2000",
        "\ufeff Birth Rate ;SIZE;;\r\n0,25;10;;\r\n;;;\r\n\r\n1,125;2000,0;;\r\n;;;\r\n",
        "sep=;\nSize\nA study of size, and more\n\nbirth_rate;size\n0,25;10\n1,125;2 000\n",
        "birth_rate\tsize\r0.25\t10.0\r1.125\t2e3\r",
        "birth-rate|size\n.25|10\nbirth-rate|size\n# again\n1.125|2000\n",
        "# birth_rate size\n2.5e-01   1.0e+01\n1.125e+00 2.0e+03\n",
        ",birth_rate,size\n7,0.25,10\n3,1.125,2000\n",
        'Unnamed: 0,setting,birth_rate,size\n0,0,"0,25",10\n1,1,"1,125",2000\n',
    ],
)
def test_a_file_is_read_as_people_save_it(text, saved):
    rows = read(saved(text))
    assert rows == [{"birth_rate": 0.25, "size": 10}, {"birth_rate": 1.125, "size": 2000}]
    assert {type(row["size"]) for row in rows} == {int}


@pytest.mark.parametrize(
    ("title", "cell", "changes"),
    [
        ("wrap", "TRUE", {"wrap": True}),
        ("wrap", "False", {"wrap": False}),
        ("name", "007", {"name": "007"}),
        ("name", "NA", {"name": "NA"}),
        ("name", "[1]", {"name": "[1]"}),
        ("mode", "Ring", {"mode": "ring"}),
        ("limit", "None", {"limit": None}),
        ("limit", "NA", {}),
        ("limit", "", {}),
        ("Agents.Host", "3.0", {"agents.host": 3}),
        ("Door.Width", "1,5", {"door.width": 1.5}),
        ("door", "{'width': 2}", {"door": {"width": 2}}),
        ("door", "{width = 2}", {"door": {"width": 2}}),
        ("speeds", "[1, 2.5]", {"speeds": [1, 2.5]}),
        ("speeds", "[1.  2.5]", {"speeds": [1.0, 2.5]}),
        ("speeds", "1, 2.5", {"speeds": [1, 2.5]}),
        ("speeds", "1; 2,5", {"speeds": [1, 2.5]}),
        ("speeds", "4", {"speeds": [4]}),
    ],
)
def test_a_cell_is_read_for_its_parameter(title, cell, changes, saved):
    assert repr(read(saved(f'{title}\n"{cell}"\n'))) == repr([changes])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "Title\nbirth_rat,size\n1,2\n",
            "line 2: unknown column 'birth_rat'; did you mean 'birth_",
        ),
        ("sise\n1\n", "line 1: unknown column 'sise'"),
        ("door.widht,size\n1,2\n", "did you mean 'door.width'"),
        ("size,Size\n1,2\n", "line 1: the columns 'size' and 'Size' set one parameter"),
        ("birth_rate,size\n0,5,2\n", "line 2, '0,5,2', does not have the 2 columns"),
        ("birth_rate,size\n1,2\n5\n", "line 3, '5', does not have the 2 columns"),
        ("size;wrap\n1.000;true\n", "line 2, column 'size': '1.000' may be 1000"),
        ("birth_rate;size\n0,5;1\n1.250;1\n", "line 3, column 'birth_rate': '1.250' may be 1250"),
        ("speeds;size\n1,5;1\n", "line 2, column 'speeds': '1,5' is no clear list"),
        ("size,,wrap\n1,9,true\n", "line 2 has '9' in column 2, which has no title"),
        ("size,wrap\n,\n1,\n2,true\n", "line 2, has only empty cells"),
        ('size,name\n1,"a\n2,b\n', "line 2, opens a quote"),
        ("size\n1\nsize,wrap\n2,true\n", "a header on line 1, and another on line 3"),
        ("setting,size\n1,5\n", "does not count the rows from 0"),
        ("size\n1\n\n2.5\n", r"line 4, with size=2.5: parameter 'size'"),
        ("size\n", "no rows below the header"),
        ("\n", "is empty"),
        (b"name\nZo\xeb\n", "line 2, is not UTF-8"),
        (b"PAR1 cut", "damaged Parquet"),
    ],
)
def test_an_unclear_file_is_refused(text, message, saved):
    with pytest.raises(sc.InputError, match=message):
        swept(saved(text))


@pytest.mark.parametrize("kind", ["pandas", "index", "polars", "arrow", "csv", "parquet"])
def test_results_join_back_with_repeats(kind, tmp_path):
    columns = {"birth_rate": [0.25, 2.0, 0.25, 1.0], "size": [4.0, None, 4.0, 7.0]}
    frame = pd.DataFrame(columns, index=[9, 4, 7, 1])
    frame.to_csv(tmp_path / "csv")
    frame.rename_axis("case").to_parquet(tmp_path / "parquet")
    frames = {"pandas": frame, "index": frame.set_index("birth_rate")}
    frames |= {"polars": pl.DataFrame(columns), "arrow": pa.Table.from_pandas(frame)}
    result = swept(frames.get(kind, tmp_path / kind), replicates=2)
    joined = result.table.to_pandas().merge(
        frame.reset_index(), left_on="setting", right_index=True
    )
    assert joined["index"].tolist() == [9, 9, 4, 4, 7, 7, 1, 1]
    assert joined["product"].tolist() == [1, 1, 6, 6, 1, 1, 7, 7]
    assert result.ran == 6


def test_text_in_a_frame_is_kept_for_a_text_parameter():
    frame = pd.DataFrame({"name": [" 1,5"], "speeds": ["[1, 2]"], "birth_rate": ["1,5"]})
    assert read(frame) == [{"name": " 1,5", "speeds": [1, 2], "birth_rate": 1.5}]


def test_files_are_found_beside_the_design(saved, tmp_path):
    (tmp_path / "a.txt").write_text("found")
    (row,) = swept(saved("data,name\na.txt,b\n")).table.to_pylist()
    assert (row["read"], row["data"], row["name"]) == ("found", "a.txt", "b")


def test_the_command_takes_a_file(saved):
    design = saved("Agents.Host;Infection\n5,0;0,5\n;0,25\n")
    options = "--agents host=8 --set size=6 --steps 1 --workers 1 --json"
    done = CliRunner().invoke(main, ["sweep", "virus", "--settings", str(design), *options.split()])
    assert [each["values"] for each in json.loads(done.stdout)["settings"]] == [
        {"agents.host": 5, "infection": 0.5},
        {"agents.host": 8, "infection": 0.25},
    ]
