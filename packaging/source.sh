#!/usr/bin/env bash
# Makes the source tarball: the last commit, with its GUI bundled so that building needs no npm.
# shellcheck source=packaging/common.sh
. "$(dirname "$0")/common.sh"

tree=$out/source/$name
fresh_folder "$tree"
git archive HEAD | tar -x -C "$tree"

ln -s "$checkout/web/node_modules" "$tree/web/"
node "$tree/web/bundle.js" "$tree/web/prebuilt"
rm "$tree/web/node_modules" "$tree/web/prebuilt/app.d"

pack "$tree" "$source_tarball"
