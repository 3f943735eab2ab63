# What arm.sh and windows.sh share. Run them from the checkout's root. Each takes the folder to set
# itself up in, and then any arguments for pytest. Other checkouts can use the same folder.
set -euo pipefail

folder=$(realpath --canonicalize-missing "$1")
shift
mkdir -p "$folder"

require() { # PROGRAM ADVICE
    command -v "$1" >/dev/null || { echo "error: $1 is missing. $2" >&2; exit 1; }
}

# The project is installed for its dependencies and its metadata. PYTHONPATH gives its code.
install_wheels() { # PLATFORM CONSTRAINTS
    if [[ ! -x $folder/tools/bin/uv ]]; then
        "${PYTHON:-python3}" -m venv "$folder/tools"
        "$folder/tools/bin/pip" install --quiet --constraint constraints.txt uv
    fi
    "$folder/tools/bin/uv" pip install --quiet --python "$folder/tools" --target "$folder/site" \
        --python-version 3.11 --python-platform "$1" --constraint "$2" --editable . pytest
}

import_path() { # SEPARATOR [DRIVE]
    local folders=("$PWD" "$PWD/agents" "$PWD/experiments" "$folder/site") IFS=$1
    echo "${folders[*]/#/${2:-}}"
}

# Emulated imports are slow, so Python must keep its bytecode. One thread avoids spinning.
unset PYTHONDONTWRITEBYTECODE
export OMP_NUM_THREADS=1
