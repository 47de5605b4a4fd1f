"""Types at a real shell on a terminal, and presses Tab."""

import os
import pty
import re
import select
import subprocess
from pathlib import Path

import pytest
from harness import TIMEOUT_S, need

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")

# Ctrl-T prints the line as it stands between two marks, and clears it.
BASH_SETUP = r"""
show() { printf '\n<%s>%s<%s>\n' LINE "$READLINE_LINE" END; READLINE_LINE=; }
bind -x '"\C-t": show'
bind 'set show-all-if-ambiguous on'
bind 'set page-completions off'
bind 'set completion-query-items 0'
"""
ZSH_SETUP = r"""
autoload -U compinit && compinit -u -D
show() { printf '\n<%s>%s<%s>\n' LINE "$BUFFER" END; BUFFER=; }
zle -N show && bindkey -e && bindkey '^T' show
unsetopt list_ambiguous
LISTMAX=1000
"""


class Shell:
    def __init__(self, command, setup, folder, path):
        """`folder` is its home, and where it runs."""
        Path(folder, ".bashrc").write_text(setup)
        Path(folder, ".zshrc").write_text(setup)
        self.terminal, other_end = pty.openpty()
        variables = {"HOME": str(folder), "TERM": "dumb", "COLUMNS": "200", "LINES": "200"}
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            cwd=folder,
            env=variables | {"PATH": f"{path}:/usr/bin:/bin"},
            stdin=other_end,
            stdout=other_end,
            stderr=other_end,
        )
        os.close(other_end)
        self.type("")

    def type(self, keys):
        """Gives the line that results, and all that was shown meanwhile."""
        os.write(self.terminal, keys.encode() + b"\x14")
        shown = ""
        while not (match := re.search("<LINE>(.*)<END>", shown)):
            assert select.select([self.terminal], [], [], TIMEOUT_S)[0], shown
            shown += os.read(self.terminal, 65536).decode()
        return match[1], shown

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)


def open_shell(kind, prefix, folder):
    """A shell that finds Attune and its completion as they are installed under `prefix`."""
    path = prefix / "bin"
    if kind == "zsh":
        need("zsh")
        setup = f"fpath=({prefix}/share/zsh/*(/) $fpath)\n{ZSH_SETUP}"
        return Shell(["zsh", "--no-globalrcs", "-i"], setup, folder, path)
    if kind == "bare bash":
        setup = f". {prefix}/share/bash-completion/completions/attune"
    elif BASH_COMPLETION.exists():
        setup = f"XDG_DATA_DIRS={prefix}/share; . {BASH_COMPLETION}"
    else:
        pytest.skip("needs bash-completion")
    return Shell(["bash", "-i"], setup + BASH_SETUP, folder, path)
