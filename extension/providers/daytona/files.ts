// Daytona's file API knows no ctime or links, and cannot guard a change. So it only carries content in, and the
// scripts of the base64 transport do the rest, one request each.
import { base64Carrier } from '../../files/shell/base64-carrier';
import { createScriptFiles } from '../../files/shell/script-files';
import { problemIn } from '../../files/shell/syntax';
import { FileError } from '../../sandbox/errors';
import type { Files } from '../../sandbox/files';
import { Refusal } from './failures';
import type { DaytonaSession } from './session';

const CHUNK_BYTES = 8 * 1024 * 1024;
const MOVE = 'chmod 600 "$1"; LC_ALL=C mv -f "$1" "$2" && echo sandpiper-moved || rm -f "$1" "$2"';

export function createDaytonaFiles(session: DaytonaSession, root: string): Files {
  const scripts = base64Carrier(root, async (line, input) =>
    Buffer.from(await session.run(`printf %s "$2" | { ${line}; }`, { args: [root, input] })),
  );

  /** An upload makes missing folders, and must not remake a missing root. So it lands elsewhere first. */
  async function upload(name: string, bytes: Buffer): Promise<void> {
    const landing = session.newPath();
    try {
      await session.upload(landing, bytes);
    } catch (error) {
      await session.run('rm -f "$1"', { args: [landing] });
      const isFull = error instanceof Refusal && /no space left|disk quota/i.test(error.detail);
      throw isFull ? new FileError('full', name) : error;
    }
    const said = await session.run(MOVE, { args: [landing, `${root}/${name}`] });
    if (!said.includes('sandpiper-moved')) throw new FileError(problemIn(said), name);
  }

  return createScriptFiles({ ...scripts, chunkBytes: CHUNK_BYTES, upload });
}
