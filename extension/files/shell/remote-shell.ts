import { SandpiperError } from '../../sandbox/errors';
import { TEMPORARY_PREFIX } from '../../sandbox/paths';
import { printable } from '../../sandbox/text';
import type { Carrier } from './carrier';
import { DEFINE_SUM, invalidAnswer, quote } from './syntax';

const TOOLS = 'cat chmod date dd find head ln mkdir mv readlink rm rmdir stat sync tar touch xargs';
const TRAILER = '\0done';

// A record starts with "//", which no path holds, so any name can follow. The rest before the name is the stamp.
const STAT = {
  linux: { record: `stat -c '//%f %i %s %y,%z %n'`, mode: 'stat -c %a', identity: `stat -c '%i:%w'` },
  bsd: { record: `stat -f '//%Xp %i %z %Fm,%Fc %N'`, mode: 'stat -f %Lp', identity: `stat -f '%i:%FB'` },
};

/**
 * `folder` succeeds if a path and all its ancestors are real folders, and sets `why` otherwise. It starts no
 * process. It remembers its last success, until `known` is cleared.
 */
const LIBRARY = `
there() { [ -e "$1" ] || [ -L "$1" ]; }
real_folder() { [ -d "$1" ] && [ ! -L "$1" ]; }
folder() {
  [ "$1" = "$known" ] && return
  why=$no_root rest=\${1#.} at=.
  [ -z "$why" ] || return
  while [ -n "$rest" ]; do
    rest=\${rest#/}; name=\${rest%%/*}; rest=\${rest#"$name"}; at=$at/$name
    if ! real_folder "$at"; then
      if there "$at"; then why=not-folder; else why=absent; fi
      return 1
    fi
    [ -d "$at/." ] || { why=denied; return 1; }
  done
  known=$1
}
known= no_root=
if cd "$root"; then :
elif [ -d "$root" ]; then no_root=denied
elif [ -e "$root" ]; then no_root=not-folder
else no_root=absent
fi`;

/**
 * `mv` would copy between mounts. Linux refuses to link a folder in any case, but names another mount first, so
 * this finds out without making anything. Sync sweeps only the root, so old leftovers beside it go here.
 */
const SCRATCH = `
if folder . && [ -w .. ] && [ ! . -ef .. ] && device=$(stat -c %d .) && [ "$device" = "$(stat -c %d ..)" ] &&
  case $(link . ../${TEMPORARY_PREFIX}link 2>&1) in *'not permitted') ;; *) false ;; esac
then echo beside; find .. -mindepth 1 -maxdepth 1 -name '${TEMPORARY_PREFIX}*' -mmin +60 -exec rm -rf {} + >/dev/null
else echo inside
fi`;

export interface Dialect {
  /** Commands that take paths. */
  stat: { record: string; mode: string; identity: string };
  umask: number;
  /** Where temporary files go, from the root: `..`, out of its watchers' sight, or else the root itself. */
  scratch: string;
}

/** A sandbox's shell, as the scripts see it. */
export class RemoteShell {
  private known: Promise<Dialect> | undefined;

  constructor(readonly carrier: Carrier) {}

  dialect(): Promise<Dialect> {
    return (this.known ??= this.askDialect().catch((error: unknown) => {
      this.known = undefined;
      throw error;
    }));
  }

  /** Runs lines in the root, with the library defined. Only a script that ran to its end gives an answer. */
  async run(...lines: string[]): Promise<Buffer> {
    const start = ['export LC_ALL=C TZ=UTC0', 'unset CDPATH TAR_OPTIONS', `root=${quote(this.carrier.root)}`];
    const output = await this.carrier.run(
      [...start, DEFINE_SUM, LIBRARY, ...lines, `printf '\\0done'`].join('\n'),
    );
    if (String(output.subarray(-TRAILER.length)) !== TRAILER)
      throw invalidAnswer('an answer that was cut short');
    return output.subarray(0, -TRAILER.length);
  }

  private async askDialect(): Promise<Dialect> {
    const answer = await this.run(
      'umask',
      'if stat -c %f / >/dev/null; then echo linux; else echo bsd; fi',
      SCRATCH,
      `for tool in ${TOOLS}; do command -v $tool >/dev/null || echo $tool; done`,
    );
    const [umask = '', kind, scratch, ...missing] = answer.toString('utf8', 0, 500).trim().split('\n');
    if (missing.length > 0) {
      throw new SandpiperError(
        'unsupported',
        `Files cannot be moved, because the sandbox lacks ${printable(missing.join(', '))}. Install what is missing, or BusyBox.`,
      );
    }
    return {
      stat: kind === 'bsd' ? STAT.bsd : STAT.linux,
      umask: parseInt(umask, 8) & 0o077,
      scratch: scratch === 'beside' ? '..' : '',
    };
  }
}
