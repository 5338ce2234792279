import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.build import build_wheel

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(ROOT)
        return zipfile.ZipFile(folder / build_wheel(str(folder)))


def test_the_wheel_has_the_code_the_recipes_and_the_example_and_nothing_else(wheel):
    homes = {
        "kechat": "kechat",
        "tui/kechat_tui": "kechat_tui",
        "recipes": "kechat/bundled/recipes",
        "data": "kechat/bundled/data",
    }
    wanted = {".py", ".typed", ".tcss", ".yaml", ".csv", ".jsonl", ".md"}
    expected = {
        f"{home}/{file.relative_to(ROOT / source).as_posix()}"
        for source, home in homes.items()
        for file in (ROOT / source).rglob("*")
        if file.suffix in wanted
    }
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
    assert sum(part.file_size for part in wheel.infolist()) < 2_000_000


def test_the_wheel_finds_its_own_example_and_recipes(wheel, tmp_path):
    wheel.extractall(tmp_path / "site")
    script = (
        "import sys; sys.path.insert(0, 'site'); import kechat\n"
        "from kechat.training.recipe_file import bundled_recipes\n"
        "kechat.init('bot'); print(kechat.Agent('bot').name, bundled_recipes()['default'])"
    )
    ended = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert ended.stdout.startswith("Tea shop") and "site" in ended.stdout, ended.stderr
