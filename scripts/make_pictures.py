"""Draw the pictures of the manual, with the commands that it shows."""

import glob
import sys
from pathlib import Path

from PIL import Image

from kcomplex.cli.app import run

ROOT = Path(__file__).parents[1]
COMMANDS = {
    "estimate": "estimate corpora/piecewise.txt corpora/prose.txt",
    "structure": "structure corpora/markov.txt",
    "structure-image": "structure corpora/image.pgm",
    "select": "select corpora/lorenz.csv",
    "histogram": "select corpora/lorenz.csv --model histogram --y y",
    "segments": "select corpora/lorenz.csv --model segments --x x --y y",
    "distance": "distance kcomplex/plots/[c-h]*.py kcomplex/cli/[a-e]*.py docs/s*.md",
    "study": "study --source runge --n 100 --max-degree 40",
    "redundancy": "study --experiment redundancy --trials 40",
}

if __name__ == "__main__":
    if Path.cwd() != ROOT.resolve():
        sys.exit("run this from the top of the checkout")
    for name in sys.argv[1:] or COMMANDS:
        path = Path("docs", "pictures", f"{name}.png")
        path.parent.mkdir(exist_ok=True)
        words = [
            each for word in COMMANDS[name].split() for each in sorted(glob.glob(word)) or [word]
        ]
        if run([*words, "--plot", str(path)]):
            sys.exit(f"{name} failed")
        # A palette makes the file a third of the size.
        Image.open(path).convert("RGB").quantize(128, dither=Image.Dither.NONE).save(
            path, optimize=True
        )
