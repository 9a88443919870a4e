# Sourced by the other scripts. `ensure_environment NAME` brings .venv up to date with scripts/requirements/NAME.txt.
# PUSHAHEAD_VENV names another folder, by its absolute path, so that two Pythons can each have their own.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${PUSHAHEAD_VENV:-$root/.venv}
export PYTHONPATH="$root/functions${PYTHONPATH:+:$PYTHONPATH}"

find_python() {
  for name in ${PYTHON:+"$PYTHON"} python3 python3.13 python3.12 python3.11 python; do
    if "$name" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$name"
      return
    fi
  done
  echo "Pushahead needs Python 3.11 or newer. Install it, or name it in PYTHON." >&2
  return 1
}

ensure_environment() {
  local wanted="$root/scripts/requirements/$1.txt" installed="$venv/installed-$1.txt" python
  if [ -x "$venv/bin/python" ] && cmp -s "$wanted" "$installed"; then return; fi
  echo "Setting up ${venv#"$root/"} from scripts/requirements/$1.txt ..." >&2
  if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
    python=$(find_python)
    "$python" -m venv --clear "$venv"
  fi
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps -r "$wanted" >&2
  cp "$wanted" "$installed"
}
