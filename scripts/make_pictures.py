"""Draw the pictures of the manual, with the commands that it shows."""

import glob
import sys
import tempfile
from pathlib import Path

from PIL import Image
from statsmodels.datasets import nile

from kcomplex.cli.app import run

ROOT = Path(__file__).parents[1]
COMMANDS = {
    "estimate": "estimate corpora/piecewise.txt corpora/prose.txt",
    "structure": "structure corpora/markov.txt",
    "structure-image": "structure corpora/image.pgm",
    "select": "select corpora/lorenz.csv",
    "histogram": "select corpora/lorenz.csv --model histogram --y y",
    "segments": "select NILE --model segments",
    "distance": "distance kcomplex/plots/[c-h]*.py kcomplex/cli/[a-e]*.py docs/s*.md",
    "study": "study",
    "redundancy": "study --experiment redundancy --trials 40",
}

if __name__ == "__main__":
    if Path.cwd() != ROOT.resolve():
        sys.exit("run this from the top of the checkout")
    table = Path(tempfile.mkdtemp(), "nile.csv")
    nile.load_pandas().data.astype(int).to_csv(table, index=False)
    for name in sys.argv[1:] or COMMANDS:
        path = Path("docs", "pictures", f"{name}.png")
        path.parent.mkdir(exist_ok=True)
        words = [
            each for word in COMMANDS[name].split() for each in sorted(glob.glob(word)) or [word]
        ]
        words = [str(table) if word == "NILE" else word for word in words]
        if run([*words, "--plot", str(path)]):
            sys.exit(f"{name} failed")
        # A palette makes the file a third of the size.
        Image.open(path).convert("RGB").quantize(128, dither=Image.Dither.NONE).save(
            path, optimize=True
        )
