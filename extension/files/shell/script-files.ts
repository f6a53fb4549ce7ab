import { SandpiperError } from '../../sandbox/errors';
import type { Files } from '../../sandbox/files';
import { BatchApplier } from './apply';
import type { Carrier } from './carrier';
import { Reader } from './read';
import { RemoteShell } from './remote-shell';
import { Scanner } from './scan';

/** `Files` made of shell scripts, which need only POSIX `sh` and the usual tools. */
export function createScriptFiles(carrier: Carrier): Files {
  const remote = new RemoteShell(carrier);
  const scanner = new Scanner(remote);
  const reader = new Reader(remote, scanner);
  return {
    scan: (folders) => scanner.scan(folders),
    stat: (paths) => scanner.stat(paths),
    read: (paths) => reader.read(paths),
    apply: (changes) => new BatchApplier(remote).run(changes),
    async flush() {
      if (String(await remote.run('{ sync -f . || sync; } && printf ok')) === 'ok') return;
      throw new SandpiperError(
        'failed',
        'The sandbox could not write its changes to its disk. Check its free space.',
      );
    },
  };
}
