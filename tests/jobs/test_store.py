from concurrent.futures import ThreadPoolExecutor

import pytest

from seewhy.errors import InvalidInputError, NotFoundError, StorageError
from seewhy.jobs.store import Store


def test_what_is_written_is_read_listed_and_removed(data_dir):
    store = Store(data_dir)
    assert (store.names("a"), store.has("a/b"), store.last_write("a")) == ([], False, None)
    store.write("a/b", b"one")
    store.write("a/bb/c", b"")
    store.write("ab/c", b"other")
    assert (store.read("a/b"), sorted(store.names("a"))) == (b"one", ["b", "bb"])
    store.remove("a")
    store.remove("a")
    assert (store.names("a"), store.read("ab/c")) == ([], b"other")
    with pytest.raises(NotFoundError):
        store.read("a/b")


def test_of_many_creators_one_wins(data_dir):
    store = Store(data_dir)
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda n: store.create("key", bytes([n])), range(8)))
    assert won.count(True) == 1
    assert store.read("key") == bytes([won.index(True)])


def test_a_write_that_breaks_off_leaves_the_old_value(data_dir):
    store = Store(data_dir)
    store.write("a/b", b"old")
    with pytest.raises(ZeroDivisionError), store.writing("a/b") as file:
        file.write(b"half")
        _ = 1 / 0
    assert (store.read("a/b"), store.names("a")) == (b"old", ["b"])


def test_a_new_folder_is_its_owners_alone(tmp_path):
    Store(str(tmp_path / "new")).write("a", b"")
    assert (tmp_path / "new").stat().st_mode & 0o077 == 0


def test_an_unusable_place_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StorageError, match="SEEWHY_DATA_DIR"):
        Store(str(tmp_path / "file")).write("a", b"")
    with pytest.raises(InvalidInputError, match="SEEWHY_DATA_DIR"):
        Store("nonsense://x")
