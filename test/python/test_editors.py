"""The editors' grammars know the words that the parser and the compiler know."""

import json
import re

import pytest

from bench.libraries import ROOT


def grammar_words() -> dict[str, set[str]]:
    grammar = re.sub(r"(?m)^//.*", "", (ROOT / "lang/Loop.g4").read_text())
    before, names = re.split(r"(?m)^name$", grammar)
    words, contextual = (set(re.findall(r"'([a-z]+)'", text)) for text in (before, names))
    return {"reserved": words - contextual, "contextual": contextual}


def builtin_words() -> dict[str, set[str]]:
    """A table's row is a name and then a signature, which is empty for a constant, or a lambda."""
    tables = "".join(path.read_text() for path in (ROOT / "lang").glob("Builtins?*.cpp"))
    return {
        "functions": set(re.findall(r'\{"(\w+)",\s+(?:\{"|\[\])', tables)),
        "constants": set(re.findall(r'\{"(\w+)",\s+\{\}', tables)),
    }


def textmate_words() -> dict[str, set[str]]:
    grammar = json.loads((ROOT / "editors/vscode/loop.tmLanguage.json").read_text())
    patterns = {rule.get("name"): rule.get("match") for rule in grammar["patterns"]}
    scopes = {
        "reserved": "keyword.control.loop",
        "contextual": "keyword.other.loop",
        "functions": "support.function.loop",
        "constants": "constant.language.loop",
    }
    return {
        kind: set(re.findall(r"\(([\w|]+)\)", patterns[scope])[0].split("|"))
        for kind, scope in scopes.items()
    }


def vim_words() -> dict[str, set[str]]:
    syntax = (ROOT / "editors/vim/syntax/loop.vim").read_text()
    patterns = {
        "reserved": r"keyword loopReserved (.*)",
        "contextual": r"'loopKeyword', '', '([^']*)'",
        "functions": r"'loopBuiltin', '', '([^']*)'",
        "constants": r"'loopConstant', '', '([^']*)'",
    }
    return {
        kind: set(re.findall(r"\w+", " ".join(re.findall(pattern, syntax))))
        for kind, pattern in patterns.items()
    }


@pytest.mark.parametrize("words", [textmate_words(), vim_words()], ids=["textmate", "vim"])
def test_words_agree(words: dict[str, set[str]]) -> None:
    assert words == grammar_words() | builtin_words()
