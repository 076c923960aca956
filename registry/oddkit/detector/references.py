"""Citations, in enough detail for a page and for BibTeX."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Reference:
    """A publication that defines a detector.

    Attributes:
        authors: Each author as "Given Family".
        title: The title of the paper or book.
        venue: The journal, proceedings or publisher.
        year: The year of publication.
        doi: The bare DOI, such as "10.1145/342009.335388", if there is one.
    """

    authors: tuple[str, ...]
    title: str
    venue: str
    year: int
    doi: str | None = None

    def __str__(self) -> str:
        citation = f"{', '.join(self.authors)} ({self.year}). {self.title}. {self.venue}."
        return f"{citation} https://doi.org/{self.doi}" if self.doi else citation
