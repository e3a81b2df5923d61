import pytest

from gearsift.edge.core.errors import InputError
from gearsift.edge.recordings import read


@pytest.fixture
def saved(tmp_path):
    """Write text to a file, with its line ends as given."""

    def save(text, encoding="utf-8", name="recording.csv"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return save


@pytest.fixture
def refusal():
    """The one line, less the path that must begin it, with which a file is refused."""

    def message(path, **options):
        with pytest.raises(InputError) as caught:
            read(path, **options)
        (line,) = str(caught.value).splitlines()
        assert line.startswith(f"{path}: ")
        return line.removeprefix(f"{path}: ")

    return message
