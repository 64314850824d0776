"""The files that a plugin or a command names in its text. They are the likeliest to be read where we cannot see it."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable

_MOST_TEXT_BYTES = 256 * 1024
_COMMENTS = re.compile(r'(?m)^[ \t]*[rR]?""".*?"""|(?:^|\s)#[^\n]*', re.DOTALL)
_QUOTED = r"""["']([^"'\n\0]{1,255})["']"""
_WORD = re.compile(r"[\w.+-]+")


class Mentions:
    """Finds, among the files of a snapshot, those that a text names, those that these name, and so on.

    For example, a command names `run.sh`, which names `net.py`, which imports `layers` and names `best.onnx`.
    This only adds to observation and to the spot check, so it need not be complete.
    """

    def __init__(self, files: Iterable[str], absolute: Callable[[str], str]) -> None:
        self._absolute = absolute
        self._by_word: dict[str, list[str]] = defaultdict(list)
        self._words_of_file: dict[str, set[str]] = {}
        for name in files:
            folder, word = os.path.split(name)
            self._by_word[word].append(name)
            if word in ("__init__.py", "__main__.py"):
                self._by_word[f"{os.path.basename(folder)}.py"].append(name)

    def follow(self, text: str) -> tuple[set[str], set[str]]:
        """Return the files that are named, and all the words of the text and of the code among those files."""
        named: set[str] = set()
        words = _words(text)
        pending = list(words)
        while pending:
            for name in self._by_word.get(pending.pop(), ()):
                named.add(name)
                new = self._words_in(name) - words
                words |= new
                pending += new
        return named, words

    def _words_in(self, name: str) -> set[str]:
        if name not in self._words_of_file:
            self._words_of_file[name] = _words(text_of_file(self._absolute(name)))
        return self._words_of_file[name]


def text_of_file(path: str) -> str:
    """Return the beginning of a text file. It is empty for a binary file, or one that cannot be read."""
    try:
        with open(path, "rb") as file:
            content = file.read(_MOST_TEXT_BYTES)
    except OSError:
        return ""
    return "" if b"\0" in content else content.decode(errors="replace")


def spelled_paths(text: str, folders: Iterable[str]) -> set[str]:
    """Return the paths that a text may spell, as `"/models/net.onnx"` and `HERE.parent / "models" / "net.onnx"` do.

    A relative one is tried in each of the folders, and in each folder that the text spells in full.
    """
    spelled: set[str] = set()
    for run in re.finditer(rf"{_QUOTED}(?:\)?\s*[/,]\s*{_QUOTED})*", _COMMENTS.sub(" ", text)):
        parts = [os.path.expanduser(part) for part in re.findall(_QUOTED, run[0])]
        spelled.update((*parts, os.path.join(*parts)))
    bases = {*folders, *(path for path in spelled if os.path.isabs(path) and os.path.isdir(path))}
    return {os.path.normpath(os.path.join(base, path)) for base in bases for path in spelled}


def _words(text: str) -> set[str]:
    """The words outside comments. A module that is imported, or run by `-m`, appears as its file's name too."""
    text = _COMMENTS.sub(" ", text)
    words = set(_WORD.findall(text))
    for statement in re.findall(r"(?:\bfrom[ \t]+[\w.]+[ \t]+)?\bimport[ \t]+(?:\([^)]*\)|.*)|\s-m\s+[\w.]+", text):
        words.update(f"{module}.py" for module in re.findall(r"\w+", statement))
    return words
