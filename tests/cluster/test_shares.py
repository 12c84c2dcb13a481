"""Each rank writes and reads its own share. One job of three ranks runs all of share_cases.py."""

import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import swarmcore as sc

CASES = Path(__file__).with_name("share_cases.py")
MODELS = ["village", "bazaar", "relay"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("shares")


@pytest.fixture(scope="module")
def found(mpiexec, folder):
    job = mpiexec(3, "-m", "mpi4py", CASES, folder, *MODELS)  # which aborts if one rank raises
    assert (job.returncode, job.stderr) == (0, "")
    return json.loads(job.stdout)


def assert_same_files(folder, ours, theirs):
    assert (folder / f"{ours}.bare").read_bytes() == (folder / f"{theirs}.bare").read_bytes()
    with zipfile.ZipFile(folder / f"{ours}.bare") as archive:
        assert archive.testzip() is None
    recording, expected = sc.open_recording(folder / ours), sc.open_recording(folder / theirs)
    assert recording.tables == expected.tables
    for name, table in recording.manifest["tables"].items():
        np.testing.assert_equal(recording.table(name), expected.table(name))
        schemas = [pq.read_table(folder / each / table["folder"]).schema for each in (ours, theirs)]
        assert schemas[0] == schemas[1]


@pytest.mark.parametrize("name", MODELS)
def test_ranks_give_the_digests_bytes_and_rows_of_one_process(found, folder, name):
    straight, resumed, forked, _ = found[name]["ranks"]
    assert straight == resumed == forked
    assert found[name]["ranks"] == found[name]["alone"]
    assert_same_files(folder, f"{name} ranks", f"{name} alone")


def test_each_rank_writes_a_file_of_a_frame(found, folder):
    frames = len(sc.open_recording(folder / "village ranks").steps)
    assert len(os.listdir(folder / "village ranks" / "soil")) == 3 * frames


def test_ranks_that_share_no_folder_go_through_the_first(found, folder):
    assert found["apart"] == found["village"]["alone"]
    assert_same_files(folder, "village apart", "village alone")
    assert os.listdir(folder / "rank 2") == []


def test_no_rank_is_sent_half_a_column_at_once(found):
    assert 0 < found["most_received"] < 900 * 8 / 2


def test_ranks_follow_agents_that_were_renamed(found):
    alone, on_ranks = found["renamed"]
    assert alone == on_ranks
    assert alone[1] == ["diarist", "idlers"]


def test_a_full_disk_on_one_rank_gives_all_one_message_and_keeps_the_old_file(found, folder):
    (message,) = set(found["full_disk"]["saving"])
    assert message.startswith("cannot write the checkpoint kept: File too large")
    assert all("cannot write the recording" in each for each in found["full_disk"]["recording"])
    assert found["full_disk"]["whole 0"]
    assert found["full_disk"]["whole 1"]
    assert not list(folder.glob(".*.partial"))
    assert len(sc.open_recording(folder / "full 1").steps) == 1


def test_damage_in_any_share_is_found_by_all(found):
    assert len(found["damage"]) == 18
    assert all("damaged (Bad CRC-32" in message for message in found["damage"])


def test_an_array_that_is_left_in_its_file_has_the_digest_of_one_that_is_read(found):
    kind, unread, whole = found["unread"]
    assert (kind, unread) == ("StoredArray", whole)


def test_stored_memories_that_share_an_object_are_refused(found):
    assert all("shares a changeable object" in message for message in found["shared_memory"])


def test_the_recorder_of_a_plugin_gets_whole_frames(found):
    assert found["plugin"] == [100, 144, 198]
