# shellcheck shell=bash
# What the tests and the benchmarks need that is not Debian's. Source it after deploy/host.sh.

# fetch_tool PACKAGE[=VERSION] PROGRAM: from conda-forge, into build-tools/PACKAGE.
fetch_tool() {
    local folder=$PWD/build-tools/${1%%=*}
    [[ ! -e $folder/bin/$2 ]] || return 0
    command -v micromamba >/dev/null ||
        die "the tests need the program $2 of $1: put it on root's PATH, or install micromamba," \
            "with which this script gets it from conda-forge"
    micromamba create -y -q -p "$folder" --override-channels -c conda-forge "$1" </dev/null
    # A package that is no program has no such folder.
    mkdir -p "$folder/bin"
}

has_node() {
    command -v node >/dev/null && command -v npm >/dev/null &&
        dpkg --compare-versions "$(node -p process.versions.node)" ge 20.19
}

# Puts Node on the PATH, since Debian 12's is too old, and installs tests/package.json.
install_node() {
    local alone=$PWD/build-tools/nodejs/alone last=tests/node_modules/.installed
    if ! has_node; then
        fetch_tool nodejs=20 node
        # Its bin folder has an openssl too, which must not hide Debian's.
        mkdir -p "$alone"
        ln -sf ../bin/node ../bin/npm "$alone"
        PATH=$alone:$PATH
    fi
    cmp -s tests/package-lock.json "$last" && return
    echo "Installing what tests/package.json lists" >&2
    quietly npm ci --prefix tests || die "npm could not install them; mend what it reports above"
    cp tests/package-lock.json "$last"
}

# Before any test: some run their clusters in networks from which Debian cannot be reached.
fetch_base_template() {
    build/bin/paddock-image ensure "${PADDOCK_IMAGES:-/var/lib/paddock/images}" base
}
