import { join } from 'node:path';
import * as z from 'zod';
import { SandpiperError } from '../../sandbox/errors';
import { readStored, writeStored } from '../../sandbox/stored';
import { SWEEP } from './command-scripts';
import type { DaytonaSession } from './session';

export interface Workspace {
  root: string;
  shell: string;
  /** As the snapshot sets it. */
  imagePath: string;
  /** With what the login profile adds. Reading the profile for each of a command's polls would be too slow. */
  path: string;
}

export const FORMAT = { version: 1, schema: z.object({ root: z.string() }) };

/**
 * Defines `join_paths LOGIN IMAGE`. Debian's profile replaces PATH, and so drops the folders in which an image has
 * its tools. If it has, they come back in their own order, after what the profile added.
 */
export const JOIN_PATHS = `
join_paths() (
  IFS=: added= dropped=; set -f
  for entry in $1; do case :$2: in *:"$entry":*) ;; *) added=$added$entry: ;; esac; done
  for entry in $2; do case :$1: in *:"$entry":*) ;; *) dropped=yes ;; esac; done
  if [ "$dropped" ]; then printf %s "$added$2"; else printf %s "$1"; fi
)`;

/** SCRATCH MAKE-ROOT. The profile gets no hold on the request's output, which a daemon of its would keep open. */
const LOOK_AROUND = `${SWEEP}${JOIN_PATHS}
shell=$(command -v bash || echo /bin/sh)
path=$(timeout 20 "$shell" -l -c 'printf "\\nsandpiper-path:%s\\n" "$PATH"' 2>/dev/null |
  sed -n '/^sandpiper-path:/{s/^[^:]*://p;q;}')
root=$($2 && mkdir -p "$HOME/workspace" && cd -P "$HOME/workspace" && pwd)
printf '\\nsandpiper-workspace\\n%s\\n%s\\n%s\\n%s\\n' "$root" "$shell" "$PATH" "$(join_paths "$path" "$PATH")"`;

/**
 * Also ends what earlier links left running. The root is made at the first connection only: one that goes
 * missing later must stay so, for sync to halt at.
 */
export async function openWorkspace(session: DaytonaSession, folder: string): Promise<Workspace> {
  const file = join(folder, 'daytona.json');
  const stored = await readStored(file, FORMAT);
  const answer = await session.run(LOOK_AROUND, {
    args: [session.scratch, String(!stored)],
    repeatable: true,
  });
  const [made, shell, imagePath = '', path] =
    answer.split('\nsandpiper-workspace\n')[1]?.split('\n', 4) ?? [];
  const root = stored?.root ?? made;
  if (!root?.startsWith('/') || !shell || !path) {
    throw new SandpiperError(
      'failed',
      'The folder ~/workspace cannot be used in the sandbox. Use a Linux snapshot whose user has a home folder.',
    );
  }
  if (!stored) await writeStored(file, FORMAT, { root });
  return { root, shell, imagePath, path };
}
