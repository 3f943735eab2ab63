#!/usr/bin/env bash
# Runs pytest on 64-bit ARM Linux, under QEMU's user-mode emulation.
source "$(dirname "$0")/common.sh"

require apt-get "QEMU and Python for ARM are unpacked from the packages of Debian 12."
root=$folder/root

# With a state of its own, apt needs no root and leaves the machine's packages alone.
unpack() { # ARCHITECTURE PACKAGE...
    local state=$folder/apt
    local apt=(apt-get --quiet=2 -o "APT::Architecture=$1" -o "APT::Architectures=$1"
        -o "Dir::State=$state" -o Dir::State::status=/dev/null -o "Dir::Cache=$state"
        -o Debug::NoLocking=true -o "APT::Sandbox::User=$(id --user --name)")
    mkdir -p "$state"/{lists,archives}/partial
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends "${@:2}"
    for package in "$state"/archives/*.deb; do dpkg --extract "$package" "$root"; done
    rm -r "$state"
}

if [[ ! -e $folder/unpacked ]]; then
    echo "Setting up QEMU and Python for ARM in $folder"
    unpack "$(dpkg --print-architecture)" qemu-user-static
    unpack arm64 python3.11 libstdc++6 libgomp1
    touch "$folder/unpacked"
fi
# For ARM, this release of torch is a small CPU build. The pinned one brings gigabytes of CUDA.
sed 's/^torch==.*/torch==2.9.1/' constraints.txt >"$folder/constraints.txt"
install_wheels aarch64-manylinux_2_28 "$folder/constraints.txt"

# The kernel cannot start an ARM program, so this script stands in as sys.executable.
cat >"$root/usr/bin/python" <<'SCRIPT'
#!/bin/sh
bin=$(dirname "$0")
exec "$bin/qemu-aarch64-static" -cpu neoverse-n1 -L "$bin/../.." -0 "$0" "$bin/python3.11" "$@"
SCRIPT
chmod +x "$root/usr/bin/python"

PYTHONPATH=$(import_path :) NUMBA_CACHE_DIR=$folder/kernels "$root/usr/bin/python" -m pytest "$@"
