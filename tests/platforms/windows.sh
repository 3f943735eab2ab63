#!/usr/bin/env bash
# Runs pytest on Windows' own Python and wheels, under Wine.
source "$(dirname "$0")/common.sh"

require wine "Install it with: apt-get install --no-install-recommends wine wine64"
python=$folder/python

# Wine's own C runtime lacks functions that NumPy calls, so Microsoft's is preferred. Without .NET
# and the browser engine, Wine does not offer to download them.
export WINEDLLOVERRIDES="mscoree=;mshtml=;ucrtbase=n,b"
export WINEPREFIX=$folder/wine WINEDEBUG=-all
export KMP_AFFINITY=disabled # torch's OpenMP would ask Wine for the layout of the cores, and abort
export LC_ALL=C.UTF-8 # so that file names can be in any script. The code page is then cp1252.

if [[ ! -e $folder/unpacked ]]; then
    require micromamba "It fetches Python for Windows. See https://mamba.readthedocs.io"
    require ld "Install it with: apt-get install binutils"
    echo "Setting up Wine and Python for Windows in $folder"
    rm -rf "$python"
    micromamba create --quiet --yes --prefix "$python" --platform win-64 \
        --override-channels --channel conda-forge python=3.11
    rm -rf "$python/lib" # it holds only pip's files, and Wine would confuse it with Lib
    # Wine 8 lacks this library, whose one function safetensors needs. Another has the same one.
    echo "EXPORTS ProcessPrng = advapi32.SystemFunction036" >"$folder/random.def"
    ld -m i386pep --dll --entry 0 -o "$python/bcryptprimitives.dll" "$folder/random.def"
    wine wineboot --init
    wine winecfg -v win10
    touch "$folder/unpacked"
fi
install_wheels x86_64-pc-windows-msvc constraints.txt

# Wine shows the machine's files as the drive Z:. Python cannot start there if its output is a
# file, so it writes to a pipe.
WINEPATH=Z:$python/Library/bin PYTHONPATH=$(import_path ";" Z:) NUMBA_CACHE_DIR=Z:$folder/kernels \
    wine "$python/python.exe" -m pytest "$@" 2>&1 | cat
