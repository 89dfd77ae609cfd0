#!/bin/sh
# Adds the bundle in this folder to the current user's application menu.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
menu="${XDG_DATA_HOME:-$HOME/.local/share}/applications"
mkdir -p "$menu"
{
    grep -v -e '^Exec=' -e '^Icon=' "$here/affectscope.desktop"
    printf 'Exec="%s/affectscope"\nIcon=%s/affectscope.png\n' "$here" "$here"
} > "$menu/affectscope.desktop"
echo "Added $menu/affectscope.desktop"
