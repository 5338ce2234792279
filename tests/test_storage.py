import pytest

from kechat import UserError
from kechat.storage import atomic_file, atomic_files, atomic_folder, read_record, write_record


@pytest.mark.parametrize("writer", [atomic_file, atomic_files, atomic_folder])
def test_a_failed_write_leaves_what_was_there(tmp_path, writer):
    file = tmp_path / "folder" / "file"
    file.parent.mkdir()
    file.write_text("old")
    with pytest.raises(OSError), writer(file if writer is atomic_file else file.parent) as draft:
        (draft if writer is atomic_file else draft / "file").write_text("new")
        raise OSError("disk full")
    assert file.read_text() == "old"
    assert sorted(tmp_path.rglob("*")) == [file.parent, file]


def test_a_newer_format_is_refused_by_name(tmp_path):
    write_record(tmp_path / "r.json", "run", 2, {"a": 1})
    assert read_record(tmp_path / "r.json", "run", 2) == {"a": 1}
    with pytest.raises(UserError, match="format version 2"):
        read_record(tmp_path / "r.json", "run", 1)
