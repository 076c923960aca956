import pytest

from oddkit.tables import ReadOptions, read_table


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Read text or bytes as a file."""
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def read(content, formats=None, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options), formats)

    return read


@pytest.fixture(scope="session")
def read_column(read):
    """Read cells as the column `x` of a file that has one other column."""

    def read_column(cells, separator=",", **options):
        lines = [f'r{row}{separator}"{cell}"' for row, cell in enumerate(cells)]
        return read("\n".join([f"name{separator}x", *lines]), **options)

    return read_column
