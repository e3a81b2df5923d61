import pytest

from support.floor import LEARNING_S, Cell, running


@pytest.fixture
def cell(gearsift, tmp_path):
    return Cell(gearsift, tmp_path)


@pytest.fixture
def learned(cell):
    cell.run(running(LEARNING_S + 2))
    return cell
