import { SandpiperError } from '../../sandbox/errors';
import type { Files } from '../../sandbox/files';
import { Application } from './apply';
import type { Carrier } from './carrier';
import { Looker } from './look';
import { Reader } from './read';
import { Remote } from './remote';

/** `Files` made of shell scripts, which need only POSIX `sh` and the usual tools. */
export function createScriptFiles(carrier: Carrier): Files {
  const remote = new Remote(carrier);
  const looker = new Looker(remote);
  const reader = new Reader(remote, looker);
  return {
    scan: (folders) => looker.scan(folders),
    stat: (paths) => looker.stat(paths),
    read: (paths) => reader.read(paths),
    apply: (changes) => new Application(remote).run(changes),
    async flush() {
      if (String(await remote.run('{ sync -f . || sync; } && printf ok')) === 'ok') return;
      throw new SandpiperError(
        'failed',
        'The sandbox could not write its changes to its disk. Check its free space.',
      );
    },
  };
}
