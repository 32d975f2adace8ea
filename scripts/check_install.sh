#!/usr/bin/env bash
# Replaces any kcomplex in the active environment with a wheel of this checkout, or with the
# requirement given as the argument, and runs every command from outside the checkout.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp -r "$checkout/corpora" .

pip wheel -q --no-deps --wheel-dir wheels "${1:-$checkout}"
pip uninstall -q -y kcomplex
pip install -q wheels/*.whl
python -c "
import importlib.resources, kcomplex
assert importlib.resources.files(kcomplex).joinpath('py.typed').is_file()
assert not kcomplex.__file__.startswith('$checkout/kcomplex')"

kcomplex estimate corpora/prose.txt corpora/coin.txt --verify --plot estimate.png
kcomplex structure corpora/coin.txt --family iid --plot structure.png
kcomplex select corpora/lorenz.csv --family polynomial --plot select.png
kcomplex distance corpora/*.txt --tree tree.nwk --csv matrix.csv --plot distance.png
kcomplex study --trials 1 --n 30 --plot study.png
for output in {estimate,structure,select,distance,study}.png tree.nwk matrix.csv; do
  test -s "$output"
done
