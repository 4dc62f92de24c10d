"""Files and the way to read them, which other processes can each read a part of."""

import codecs
import io
import itertools
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

from bnglove._utils.arrays import Ints
from bnglove._utils.messages import message_of
from bnglove._utils.native import native
from bnglove._utils.threads import resolve_threads
from bnglove.corpus.files import STANDARD_INPUT, OpenFile, Selection, is_packed, open_files
from bnglove.corpus.layout import FileLayout, TooLongError
from bnglove.corpus.metadata import Metadata, MetadataOptions, Recorder
from bnglove.corpus.prose import ends_in_hyphen
from bnglove.corpus.scanning import noted, tokenise, with_lines_joined
from bnglove.corpus.subsets import kept_pieces
from bnglove.corpus.token_ids import Batch
from bnglove.corpus.tokenizer import Tokenizer


@dataclass(frozen=True, eq=False)
class Source:
    """`threads` and `progress` are as the user gave them."""

    files: list[str]
    selection: Selection
    layout: FileLayout
    tokenizer: Tokenizer
    threads: int | None
    progress: bool | None
    span: tuple[int, int] | None = None  # of the one file: the lines that start in these bytes
    is_part: bool = False  # which may have nothing to read
    metadata: MetadataOptions = MetadataOptions()  # noqa: RUF009 (it is frozen)
    is_kept: Ints | None = None  # of each document, in a subset

    @property
    def is_repeatable(self) -> bool:
        """Whether it can be read again, as a pipe cannot."""
        return all(file != STANDARD_INPUT and Path(file).is_file() for file in self.files)

    @property
    def n_bytes(self) -> int:
        """The size of the files, if it is repeatable."""
        return sum(Path(file).stat().st_size for file in self.files)

    def anchored(self) -> "Source":
        """Return one that means the same files from any working folder."""
        files = [f if f == STANDARD_INPUT else str(Path(f).absolute()) for f in self.files]
        return replace(self, files=files)

    def batches(
        self,
        threads: int | None,
        progress: bool | None,
        recorder: Recorder | None = None,
        copy: list[str] | None = None,
    ) -> Generator[Batch, None, None]:
        """Read, with these options for any that were not given. `copy` gets the text."""
        n_threads = resolve_threads(self.threads or threads)
        shown = progress if self.progress is None else self.progress
        names: list[str] = []
        with closing(self._pieces(recorder, names)) as pieces:
            kept = pieces if self.is_kept is None else kept_pieces(pieces, self.is_kept)
            kept = kept if copy is None else noted(kept, copy)
            try:
                yield from tokenise(kept, self.tokenizer, n_threads, shown)
            except TooLongError as error:
                raise ValueError(f"{names[-1]}: " + message_of(error)) from None

    def texts(self) -> Generator[str, None, None]:
        """Go through the files for their text alone, in which LF ends each document."""
        return self._pieces(None, [])

    def read_metadata(self) -> Metadata:
        """Go through the files for their metadata alone."""
        if not self.is_repeatable:
            raise ValueError("a lazy corpus on a pipe has no metadata; read it with lazy=False")
        recorder = Recorder(self.metadata)
        deque(self._pieces(recorder, []), maxlen=0)
        return recorder.finish().expanded()

    def _pieces(self, recorder: Recorder | None, names: list[str]) -> Generator[str, None, None]:
        """Yield the text of every file, adding each one's name to `names` as it begins."""
        reads_lists = not callable(self.tokenizer._kind)  # a function may expect the list
        with closing(self._opened()) as opened:
            for file in opened:
                names[:] = [file.name]
                if recorder is not None:
                    recorder.begin_file(file.name)
                pieces = self.layout.pieces(file, recorder, reads_lists)
                is_plain = self.layout.format_of(file.name) == "text" and self.layout.unit == "line"
                if is_plain and self.tokenizer._reads_as_seen:
                    pieces = with_lines_joined(pieces)
                for piece in pieces:
                    if recorder is not None:
                        recorder.n_documents += native.count_line_feeds(piece)
                    yield piece

    def parts(self, n_bytes: int) -> Iterator["Source"]:
        """Yield runs of whole documents, in order, of about this size where the files allow."""
        part = replace(self, threads=1, progress=False, is_part=True)
        group: list[str] = []
        held = 0
        for file in self.files:
            size = Path(file).stat().st_size
            if group and held + size > n_bytes:
                yield replace(part, files=group)
                group, held = [], 0
            if size > n_bytes and self._is_divisible(file):
                n_spans = -(-size // n_bytes)
                for span in itertools.pairwise(size * n // n_spans for n in range(n_spans + 1)):
                    yield replace(part, files=[file], span=span)
            else:
                group.append(file)
                held += size
        if group:
            yield replace(part, files=group)

    def _is_divisible(self, file: str) -> bool:
        """Whether every LF byte ends a document."""
        layout = self.layout
        is_plain = layout.format_of(file) == "text" and not is_packed(file)
        is_utf8 = codecs.lookup(layout.encoding).name in ("utf-8", "utf-8-sig")
        return is_plain and is_utf8 and layout.unit == "line" and not layout.skip_lines

    def _opened(self) -> Generator[OpenFile, None, None]:
        if self.span is None:
            yield from open_files(self.files, self.selection, may_be_none=self.is_part)
            return
        with Path(self.files[0]).open("rb") as stream:
            end, start = (_line_start(stream, position) for position in reversed(self.span))
            stream.seek(start)
            yield OpenFile(self.files[0], io.BufferedReader(_Limited(stream, end - start)))


def _line_start(stream: IO[bytes], position: int) -> int:
    """Return the next start of a line that no hyphen ties to the one before, or the file's end."""
    if position == 0:
        return 0
    stream.seek(position - 1)
    while (text := stream.readline(2**20)) and not text.endswith(b"\n"):
        pass
    while (text := stream.readline(2**20)) and (not text.endswith(b"\n") or ends_in_hyphen(text)):
        pass
    return stream.tell()


class _Limited(io.RawIOBase):
    """The next bytes of a stream."""

    def __init__(self, stream: IO[bytes], n_bytes: int) -> None:
        self._stream, self._n_left = stream, n_bytes

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(min(len(buffer), self._n_left))
        buffer[: len(data)] = data
        self._n_left -= len(data)
        return len(data)
