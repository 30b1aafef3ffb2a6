"""Text and repositories that are the same in every run."""

import os
import random
import re
import subprocess
import sysconfig
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path

_PARAGRAPH_WORDS = 30


def paragraphs(seed: int) -> Iterator[str]:
    """Technical English at its real frequencies: a random walk over word pairs in the standard library's comments."""
    followers = defaultdict(list)
    for source in sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py")):
        prose = re.findall(r'#(.*)|"""((?s:.*?))"""', source.read_text(encoding="utf-8"))
        for word, following in pairwise(re.findall(r"[A-Za-z]\w+", " ".join(map("".join, prose)))):
            followers[word].append(following)
    chance, words = random.Random(seed), list(followers)
    while True:
        walk = [chance.choice(words)]
        while len(walk) < _PARAGRAPH_WORDS:
            walk.append(chance.choice(followers.get(walk[-1]) or words))
        yield " ".join(walk)


def sentences(count: int, words: int) -> Iterator[str]:
    """Made-up words with Zipf's distribution, and a path, an identifier and a number in each."""
    chance = random.Random(1)
    syllables = [consonant + vowel for consonant in "bcdfgklmnprstv" for vowel in "aeiou"]
    vocabulary = ["".join(chance.choices(syllables, k=chance.randint(1, 4))) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))
    for number in range(count):
        a, b, c, d, *rest = chance.choices(vocabulary, cum_weights=weights, k=words)
        yield f"{' '.join(rest).capitalize()}: {a}{b.title()} in src/{c}_{d}.py (#{number})"


def repository(folder: Path, commits: int) -> Path:
    """Each commit has a subject and a body, and changes three of 1,000 files in 40 folders."""
    chance = random.Random(2)
    stream = []
    for number, (subject, body) in enumerate(zip(sentences(commits, 8), sentences(commits, 30), strict=True)):
        message = f"{subject}\n\n{body}\n"
        stream.append(
            f"commit refs/heads/main\ncommitter Dev <dev@example.invalid> {1_600_000_000 + number * 600} +0000\n"
        )
        stream.append(f"data {len(message)}\n{message}")
        for file in chance.sample(range(1000), 3):
            stream.append(f"M 644 inline src/part{file % 40}/module{file}.py\ndata {len(str(number))}\n{number}\n")
    environ = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    subprocess.run(["git", "init", "-q", "-b", "main", str(folder)], env=environ, check=True)
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=folder, env=environ, input="".join(stream).encode(), check=True
    )
    return folder
