import pytest


@pytest.fixture
def homeless(monkeypatch, tmp_path):
    """A user with no home folder and no entry in the system's list of users."""
    pwd = pytest.importorskip("pwd", reason="Windows always has a home folder")
    for name in "HOME", "XDG_CACHE_HOME":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    monkeypatch.chdir(tmp_path)
